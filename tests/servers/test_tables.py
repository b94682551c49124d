"""Listing, naming and sampling a server's tables."""

from contextlib import closing

import pytest

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.database.servers import open_server
from tabulite_mcp.database.servers.tables import find_table, table_names
from tabulite_mcp.profiler.server import glance
from tests.support import fails
from tests.support.servers import free_port


@pytest.fixture(scope="module")
def home(server):
    """The schema in which a bare name is looked up, with this module's tables in it."""
    tables = ["listed_orders", '"Listed.It\'s ""odd"""']
    for table in tables:
        server.admin(f"DROP TABLE IF EXISTS {table}")
    server.admin('CREATE TABLE listed_orders (id bigint, "Order" varchar, amount decimal(10,2))')
    server.admin("INSERT INTO listed_orders VALUES (1, '31/01/2024', 1.50), (2, '01/02/2024', NULL)")
    server.admin("COMMENT ON TABLE listed_orders IS 'One row an order'")
    server.admin("COMMENT ON COLUMN listed_orders.amount IS 'In euros'")
    server.admin(f'CREATE TABLE {tables[1]} AS SELECT 7 AS "a.b"')
    yield "public" if server.engine == "postgresql" else "memory.default"
    for table in tables:
        server.admin(f"DROP TABLE {table}")


def test_a_name_resolves_as_in_a_query(server, home):
    with closing(open_server(Address.read("db", server.url))) as db:
        deadline = Deadline(60)
        table = find_table(db, ["LISTED_orders"], deadline)
        assert table == find_table(db, [*home.split("."), '"listed_orders"'], deadline)
        assert table.name.written == f"{home}.listed_orders"
        assert table.name in table_names(db, deadline)
        assert [column.is_text for column in table.columns] == [False, True, False]
        assert table.column("AMOUNT").comment == "In euros"
        assert (find_table(db, ['"LISTED_orders"'], deadline) is None) == (server.engine == "postgresql")
        for parts in (["absent"], ["absent", "listed_orders"], ["absent", "public", "listed_orders"], ["a\0'"]):
            assert find_table(db, parts, deadline) is None
        (dates,) = glance(db, table, [table.column('"Order"')], deadline)
        assert dates.recommended.format == "%d/%m/%Y"


def listed(api):
    tables, links, offset = {}, [], 0
    while offset is not None:
        page = api.list_tables(offset=offset, connection="db")
        assert tables.keys().isdisjoint(table["name"] for table in page["tables"])
        tables |= {table["name"]: table for table in page["tables"]}
        links += page["relationships"]
        offset = page.get("next_offset")
    return tables, links


def test_tables_are_listed_under_names_that_work(remote, home):
    tables, _ = listed(remote.api)
    orders = tables[f"{home}.listed_orders"]
    assert (orders["comment"], orders["column_comments"]) == ("One row an order", {"amount": "In euros"})
    assert (orders["columns"][0], orders["types"][0]) == ("id", "bigint")
    odd = next(name for name in tables if "odd" in name)
    assert remote.rows(f"SELECT * FROM {odd}", connection="db") == [[7]]
    for typed in (odd, 'Listed.It\'s "odd"', f'{home}.listed.it\'s "ODD"'):
        assert remote.api.sample_table(typed, connection="db")["rows"] == [[7]]
        assert remote.api.profile_column(typed, "a.b", connection="db")["max"] == 7


def test_an_unknown_name_gets_a_suggestion(remote, home):
    with fails("unknown_table", f"Did you mean '{home}.listed_orders'"):
        remote.api.profile_table("listed_ordrs", connection="db")
    with fails("unknown_column", "Did you mean 'amount'"):
        remote.api.profile_column("listed_orders", "amont", connection="db")
    for typed in ("x' OR '1' = '1", '"', "a..b", "a.b.c.d", "listed_orders; SELECT 1"):
        with fails("unknown_table"):
            remote.api.sample_table(typed, connection="db")


def test_a_seed_gives_the_same_scattered_rows(server, remote):
    numbers = "generate_series(0, 299)" if server.engine == "postgresql" else "UNNEST(sequence(0, 299))"
    server.admin("DROP TABLE IF EXISTS listed_many")
    server.admin(f"CREATE TABLE listed_many AS SELECT a * 300 + b AS n FROM {numbers} x(a), {numbers} y(b)")
    first, again, other = (
        remote.api.sample_table("listed_many", 8, seed, connection="db") for seed in (1, 1, -(2**70))
    )
    assert first == again != other
    assert (first["row_count"], first["engine"]) == (8, server.engine)
    assert max(first["rows"])[0] - min(first["rows"])[0] > 20_000
    server.admin("CREATE OR REPLACE VIEW listed_alike AS SELECT n % 2 AS odd FROM listed_many WHERE n < 500")
    assert {odd for (odd,) in remote.api.sample_table("listed_alike", 30, 1, connection="db")["rows"]} == {0, 1}
    server.admin("DROP VIEW listed_alike")
    server.admin("DROP TABLE listed_many")


def test_expose_tables_lists_the_same(server, home, make_project, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", server.url)
    (tmp_path / "q.toml").write_text('[connections.shop]\nurl = "${env.SHOP_URL}"\nexpose_tables = true\n')
    api = make_project(queries=tmp_path / "q.toml").api
    assert {"name": f"{home}.listed_orders", "column_count": 3} in api.call("shop_tables", {})["tables"]
    assert api.call("shop_columns", {"table": "listed_orders"})["columns"][0] == {"name": "id", "type": "bigint"}


@pytest.mark.postgres
def test_postgres_lists_keys_sizes_and_only_what_may_be_read(postgres, make_project):
    postgres.admin("""
        CREATE SCHEMA "Keyed"; CREATE SCHEMA closed; GRANT USAGE ON SCHEMA "Keyed" TO reader; SET search_path = "Keyed";
        CREATE TABLE parent (a int, "B" int, code text UNIQUE, part int, PRIMARY KEY ("B", a));
        CREATE UNIQUE INDEX ON parent (part) WHERE part > 0;
        CREATE TABLE child (x int, y int, FOREIGN KEY (x, y) REFERENCES parent ("B", a)) PARTITION BY HASH (x);
        CREATE TABLE child_0 PARTITION OF child FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO parent VALUES (1, 1, 'a', 0); INSERT INTO child VALUES (1, 1), (1, 1); ANALYZE child;
        CREATE TABLE "Twin" (); CREATE TABLE "TWIN" ();
        DO $$ BEGIN FOR n IN 1..120 LOOP EXECUTE format('CREATE VIEW v%s AS SELECT 1 AS one', n); END LOOP; END $$;
        GRANT SELECT ON ALL TABLES IN SCHEMA "Keyed" TO reader;
        CREATE TABLE unread (a int); CREATE TABLE closed.granted (a int); GRANT SELECT ON closed.granted TO reader;
        CREATE TABLE staff AS SELECT 'Ann' AS name, 1 AS pay; GRANT SELECT (name) ON staff TO reader""")
    api = make_project(connections=f"db={postgres.url}").api
    tables, links = listed(api)
    ours = {name.removeprefix('"Keyed".'): table for name, table in tables.items() if name.startswith('"Keyed"')}
    assert len(ours) == 125 and not {"unread", "child_0"} & ours.keys() and "closed.granted" not in tables
    assert (ours["parent"]["primary_key"], ours["parent"]["unique_constraints"]) == (["B", "a"], [["code"]])
    assert (ours["parent"]["estimated_rows"], ours["child"]["estimated_rows"]) == (None, 2)
    assert (ours["staff"]["columns"], ours["v7"]["kind"]) == (["name"], "view")
    link = {"from": '"Keyed".child.x, "Keyed".child.y', "to": '"Keyed".parent."B", "Keyed".parent.a', "declared": True}
    assert link in links
    assert api.sample_table("keyed.staff", seed=1, connection="db")["rows"] == [["Ann"]]
    with fails("unknown_table", "may mean", '"Twin"', '"TWIN"'):
        api.sample_table("twin", connection="db")
    with fails("unknown_table"):
        api.profile_table("closed.granted", connection="db")
    postgres.admin('DROP SCHEMA "Keyed", closed CASCADE')


@pytest.mark.postgres
def test_the_local_list_names_a_server_that_is_down(make_project):
    api = make_project(connections=f"db=postgresql://reader@127.0.0.1:{free_port()}/shop").api
    assert api.list_tables()["connections"] == {"db": "postgresql"}
    with fails("connection_failed"):
        api.list_tables(connection="db")
