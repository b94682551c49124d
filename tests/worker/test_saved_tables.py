"""save_table, staleness through recipes, refresh_tables and set_note."""

import pytest

from tests.support import codes, fails, message, outside, table_names
from tests.support.formats import xlsx

RAW = 'id,city,amount\n1, Oslo,"1.234,50"\n2,Rome,"2.000"\n3,oslo,"3,25"\n'
CLEAN = "SELECT id, FOLD(city) AS city, TRY_REAL(amount, '1.234,56') AS amount FROM {}"


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project(accelerate="always")


def chain(project, name):
    """A file, its table, a cleaned table, and a total of that."""
    project.load(f"{name}.csv", RAW)
    project.api.save_table(f"{name}_clean", CLEAN.format(name))
    project.api.save_table(f"{name}_sum", f"SELECT SUM(TRY_REAL(amount)) AS total FROM {name}_clean", "duckdb")


def total(project, name):
    return project.api.query_sql(f"SELECT TRY_REAL(total) FROM {name}_sum")


def listed(project, name):
    return next(table for table in project.api.list_tables()["tables"] if table["name"] == name)


def statuses(result):
    return [(table["name"], table["status"], table["rows_before"], table["rows_after"]) for table in result["tables"]]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    "source", ["(VALUES {})", "(SELECT * FROM (VALUES {}) UNION ALL SELECT * FROM (VALUES {}) LIMIT 6)"]
)
def test_values_survive_exactly(project, dialect, source):
    rows = [["Title", None, None], ["", 1.234, 1], ["NA", 536.0, 20240115], [None, 0.1 + 0.2, -(2**62)]]
    rows += [['N\n"=1', 1e-7, 2], ["Total", 537.534, 3]]
    real = "CAST('{!r}' AS DOUBLE)"
    values = ", ".join(
        f"({'NULL' if a is None else repr(a).replace(chr(92) + 'n', chr(10))}, "
        f"{'NULL' if b is None else real.format(b)}, {'NULL' if c is None else c})"
        for a, b, c in rows
    )
    sql = f"WITH v(a, b, c) AS (SELECT * FROM {source.replace('{}', values)}) SELECT * FROM v"
    saved = project.api.save_table("exact", sql, dialect, replace=True)
    assert (saved["status"], saved["row_count"], codes(saved)) == ("saved", 6, set())
    casts = [column["recommended_cast"] or column["name"] for column in saved["columns"]]
    assert casts == ["a", "TRY_REAL(b)", "TRY_INTEGER(c)"]
    for reading in ("sqlite", "duckdb"):
        assert project.rows(f"SELECT {', '.join(casts)} FROM exact", dialect=reading) == rows


def test_stored_text_keeps_its_reading_and_dates_get_theirs(project):
    project.load("eu.csv", 'day,n\n31/01/2025,"1,5"\n02/03/2025,1.234\n')
    sql = "SELECT *, TRY_DATE(day, '%d/%m/%Y') AS iso FROM eu WHERE day LIKE '02%'"
    for dialect in ("sqlite", "duckdb"):
        saved = project.api.save_table("eu_part", sql, dialect, replace=True)
        casts = ", ".join(column["recommended_cast"] for column in saved["columns"])
        assert project.rows(f"SELECT {casts} FROM eu_part") == [["2025-03-02", 1234.0, "2025-03-02"]]


def test_a_chain_goes_stale_and_is_refreshed(project):
    chain(project, "a")
    assert (total(project, "a")["rows"], codes(total(project, "a"))) == ([[3237.75]], set())
    profile = project.api.profile_table("a_clean")
    assert (profile["recipe"], profile["made_from"]) == ({"sql": CLEAN.format("a"), "dialect": "sqlite"}, ["a"])
    project.write("a.csv", 'id,city,amount,tax\nx,Oslo,"1.000,50",1\ny,Bø,"2,25",2\n')
    assert "tables=['a']" in message(total(project, "a"), "stale_source")
    assert listed(project, "a_sum")["stale"]
    assert not [
        link
        for link in project.api.list_tables()["relationships"]
        if {link["from"], link["to"]} == {"a.id", "a_clean.id"}
    ]

    result = project.api.refresh_tables(["a_sum"])
    assert statuses(result) == [("a", "refreshed", 3, 2), ("a_clean", "refreshed", 3, 2), ("a_sum", "refreshed", 1, 1)]
    assert result["tables"][0]["columns_gained"] == ["tax"]
    assert result["tables"][0]["types_changed"] == [{"column": "id", "before": "TRY_INTEGER(id)", "after": "TEXT"}]
    assert (total(project, "a")["rows"], codes(total(project, "a"))) == ([[1002.75]], set())
    assert "stale" not in listed(project, "a_sum")


def test_a_step_that_fails_keeps_its_table(project):
    chain(project, "b")
    project.write("b.csv", "id,city,price\n1,Oslo,2\n")
    result = project.api.refresh_tables(["b"])
    assert statuses(result) == [("b", "refreshed", 3, 1), ("b_clean", "failed", 3, 3), ("b_sum", "failed", 1, 1)]
    assert result["tables"][0]["columns_lost"] == ["amount"]
    assert result["tables"][1]["error"]["code"] == "unknown_column"
    assert (total(project, "b")["rows"], codes(total(project, "b"))) == ([[3237.75]], {"stale_source"})
    project.api.save_table("b_clean", "SELECT TRY_REAL(price) AS amount FROM b", replace=True)
    assert statuses(project.api.refresh_tables(["b_sum"])) == [("b_sum", "refreshed", 1, 1)]
    assert total(project, "b")["rows"] == [[2.0]]


def test_refreshing_all_follows_globs_and_options_but_spares_older_imports(make_project):
    project = make_project()
    project.load("stock.csv", "n\n1\n", table="stock_jan")
    project.load("stock.csv", "n\n1\n2\n", table="stock")
    project.write("logs/1.csv", "x,y\n")
    project.api.import_source("logs/*.csv", header=False)
    project.api.save_table("short", table="logs", steps=[{"op": "select", "columns": ["column_1"]}])
    assert project.api.refresh_tables()["tables"] == []
    project.write("stock.csv", "n\n1\n2\n4\n")
    project.write("logs/2.csv", "z,w,v\n")
    result = project.api.refresh_tables()
    assert sorted(statuses(result)) == [
        ("logs", "refreshed", 1, 2),
        ("short", "refreshed", 1, 2),
        ("stock", "refreshed", 2, 3),
    ]
    assert "'stock_jan'" in result["note"]
    project.api.save_table("jan_copy", "SELECT * FROM stock_jan")
    assert statuses(project.api.refresh_tables(["jan_copy"])) == [("jan_copy", "unchanged", 1, 1)]
    assert project.rows("SELECT * FROM stock_jan") == [["1"]]


@pytest.mark.parametrize("header", ["k,n", "k,k"])  # The second has a warning of its own.
def test_a_refresh_tells_of_rows_that_a_kept_range_leaves_out(make_project, header):
    project = make_project()
    project.load("r.csv", f"{header}\na,1\nb,2\n", range="A1:B3")
    project.write("r.csv", f"{header}\na,1\nb,2\nc,4\n")
    assert "1 more row" in message(project.api.refresh_tables(["r"]), "rows_left_out")


def test_a_refresh_names_the_sheets_that_no_table_holds(make_project):
    project, rows = make_project(), [["k", "n"], ["a", 1]]
    project.load("year.xlsx", xlsx(Jan=rows, Feb=rows), sheet="*")
    project.write("year.xlsx", xlsx(Jan=rows, Feb=rows, Mar=rows))
    assert "'Mar' of year.xlsx" in project.api.refresh_tables()["note"]
    project.api.import_source("year.xlsx", sheet="mar")
    project.write("year.xlsx", xlsx(Jan=rows, Feb=rows, Mar=[*rows, ["b", 2]]))
    assert "note" not in project.api.refresh_tables()
    project.write("year.xlsx", b"no workbook")
    assert project.api.refresh_tables()["status"] == "failed"


def test_a_kept_skip_footer_names_the_rows_that_it_takes_from_a_new_file(make_project):
    project = make_project()
    assert not codes(project.load("f.csv", "k,n\na,1\nb,2\nGroup,3\n", skip_footer=1))
    assert not codes(project.api.refresh_tables(["f"]))
    project.write("f.csv", "k,n\na,1\nb,2\nc,4\n")
    assert "file: 'c,4'" in message(project.api.refresh_tables(), "rows_left_out")
    assert "file: 'd,5'" in message(project.load("f.csv", "k,n\na,1\nd,5\n", replace=True), "rows_left_out")
    assert not codes(project.api.import_source("f.csv", replace=True, skip_footer=0))


def test_a_column_renamed_in_one_file_of_a_glob_casts_doubt_on_what_reads_it(project):
    project.write("m/1.csv", "sku,qty\na,1\n")
    project.api.import_source("m/*.csv", "m")
    project.api.save_table("m_sum", "SELECT SUM(TRY_INTEGER(qty)) AS n FROM m")
    project.write("m/2.csv", "sku,quantity\na,30\n")
    project.api.refresh_tables(["m"])
    assert "lacks 'qty'" in message(project.api.query_sql("SELECT * FROM m_sum"), "uneven_files")
    assert not codes(project.api.query_sql("SELECT sku FROM m"))


def test_names_cycles_and_deleting(project):
    chain(project, "c")
    assert project.api.save_table("c_clean", CLEAN.format("c"))["status"] == "saved"  # The same call again.
    with fails("table_exists", "replace=true"):
        project.api.save_table("c_clean", "SELECT 1")
    for name, source in (("c", "c"), ("c", "c_sum"), ("c_clean", "c_sum")):
        with fails("invalid_argument", "never be refreshed"):
            project.api.save_table(name, f"SELECT * FROM {source}", replace=True)
    with fails("read_only"):
        project.api.save_table("gone", "DELETE FROM c")
    with fails("invalid_argument", "either"):
        project.api.save_table("gone")
    assert project.api.delete_table("c")["dependants"] == ["c_clean", "c_sum"]
    project.api.delete_table("c", confirm=True)
    assert (total(project, "c")["rows"], codes(total(project, "c"))) == ([[3237.75]], set())
    assert "gone" not in table_names(project)


def test_a_recipes_warnings_stay_with_the_table(project):
    project.load("d.csv", "k,n\na,9\nb,10\n")
    saved = project.api.save_table("d_top", "SELECT MAX(n) AS n FROM d")
    assert saved["warnings"][0]["suggested_sql"] == "SELECT MAX(TRY_INTEGER(n)) AS n FROM d"
    project.api.save_table("d_copy", "SELECT * FROM d_top")
    assert "Its recipe had this warning" in message(project.api.query_sql("SELECT * FROM d_top"), "text_comparison")
    project.api.save_table("d_both", "SELECT * FROM d_copy UNION ALL SELECT * FROM d_top")
    (warning,) = project.api.query_sql("SELECT * FROM d_both")["warnings"]
    assert warning["message"].startswith("In d_both: It is made from d_top, which had this warning: n holds numbers")
    project.api.save_table("d_top", saved["warnings"][0]["suggested_sql"], replace=True)
    project.api.refresh_tables(["d_copy"])
    mended = project.api.query_sql("SELECT * FROM d_copy")
    assert (mended["rows"], codes(mended)) == ([["10"]], set())


def test_an_empty_result_an_edited_input_and_a_hidden_key(project):
    project.load("e.csv", "k,n\na,1\n")
    assert project.api.save_table("e_none", "SELECT * FROM e WHERE 0")["row_count"] == 0
    mask = {"op": "mask", "columns": ["k"], "method": "hash", "key": "secret"}
    project.api.save_table("e_masked", table="e", steps=[mask])
    assert "secret" not in str(project.api.profile_table("e_masked"))
    outside(project, "INSERT INTO e VALUES ('b', '2')")
    assert "e has changed" in message(project.api.query_sql("SELECT * FROM e_none"), "stale_source")


def test_steps_are_saved_with_their_notes_and_a_pivot_finds_new_values(project):
    project.load("p.csv", "shop,month,n\nOak,jan,1\n oak,feb,2\n")
    steps = [
        {"op": "trim"},
        {"op": "map", "column": "shop", "values": {"oak": "Oak", "elm": "Elm"}},
        {"op": "pivot", "on": "month", "value": "n"},
    ]
    saved = project.api.save_table("p_wide", table="p", steps=steps)
    assert ("'elm'" in saved["note"], codes(saved)) == (True, set())
    project.write("p.csv", "shop,month,n\nOak,jan,1\n oak,feb,2\nOak,mar,3\n")
    assert project.api.refresh_tables(["p"])["tables"][1]["columns_gained"] == ["mar"]
    assert project.rows("SELECT * FROM p_wide") == [["Oak", "1", "2", "3"]]


def test_an_export_that_is_imported_again_follows_its_inputs(project):
    project.load("f.csv", "k,n\na,1\nb,5\n")
    path = project.api.export_query("SELECT k FROM f", "keys.csv")["relative_path"]
    project.api.import_source(path, "f_keys")
    assert not codes(project.api.query_sql("SELECT * FROM f_keys"))
    project.write("f.csv", "k,n\nc,1\n")
    assert "save_table" in message(project.api.query_sql("SELECT * FROM f_keys"), "stale_source")
    assert statuses(project.api.refresh_tables(["f"]))[1] == ("f_keys", "failed", 2, 2)


def test_notes(project):
    chain(project, "g")
    api = project.api
    assert api.set_note("G", "From the till.")["user_note"] == "From the till."
    assert api.set_note("g", "In cents'; --", "AMOUNT")["column"] == "amount"
    api.save_table("g_copy", "SELECT * FROM g", note="A copy.")
    project.write("g.csv", RAW + '4,Bø,"7,50"\n')
    api.refresh_tables(["g"])
    for result in (api.profile_table("g"), api.import_source("g.csv")):
        assert (result["user_note"], result["columns"][2]["user_note"]) == ("From the till.", "In cents'; --")
    assert api.profile_column("g", "amount")["user_note"] == "In cents'; --"
    assert listed(project, "g")["column_notes"] == {"amount": "In cents'; --"}
    copy = listed(project, "g_copy")
    assert (copy["user_note"], copy["made_from"], copy["columns"]) == ("A copy.", ["g"], ["id", "city", "amount"])
    with fails("invalid_argument", "500"):
        api.set_note("g", "x" * 501)
    with fails("unknown_column", "amount"):
        api.set_note("g", "x", "amont")
    api.set_note("g", "")
    assert "user_note" not in listed(project, "g")
    api.delete_table("g", confirm=True)
    assert "user_note" not in str(api.import_source("g.csv"))
