"""Listing, naming and sampling a server's tables."""

from contextlib import closing

import pytest

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.database.servers import open_server
from tabulite_mcp.database.servers.tables import find_table, table_names
from tabulite_mcp.profiler.server import glance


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
