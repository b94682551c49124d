"""What an import stores, and under which name."""

import hashlib

import pytest

from tests.support import codes, fails, message, outside, table_names


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


def content(tag):
    return f"id,tag\n1,{tag}\n2,{tag}\n"


def tags(project, table):
    return [tag for (tag,) in project.rows(f"SELECT DISTINCT tag FROM {table}")]


def source_of(project, name):
    return next(table["source"] for table in project.api.list_tables()["tables"] if table["name"] == name)


def test_values_are_stored_as_written_and_only_markers_become_null(shared):
    kept = ["007", "1.50", " 12 ", "1e3", "12345678901234567890123", "n/a", "None", "Null", "a\nb"]
    missing = ["", "NULL", "null", "N/A", "NA"]
    text = "id,value\n" + "".join(f'{index},"{value}"\n' for index, value in enumerate(kept + missing))
    result = shared.load("exact.csv", text)
    assert result["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert [value for (value,) in outside(shared, "SELECT value FROM exact")] == kept + [None] * len(missing)
    assert outside(shared, "SELECT type FROM pragma_table_info('exact')") == [("TEXT",), ("TEXT",)]
    assert outside(shared, "PRAGMA journal_mode") == [("wal",)]


def test_null_markers_are_a_setting(make_project):
    project = make_project(null_markers="-,?")
    project.load("marks.csv", "id,value\n1,-\n2,?\n3,N/A\n4,\n5,x\n")
    assert project.rows("SELECT value FROM marks") == [[None], [None], ["N/A"], [None], ["x"]]


def test_sources_are_found_anywhere_without_a_restart(shared):
    assert shared.api.list_sources("found")["sources"] == []
    for name in ("found/deep/er.TSV", "found/.hidden.csv", "found/.git/x.csv", "found/readme.md"):
        shared.write(name, "a\tb\n1\tfound\n")
    assert shared.api.list_sources("found")["sources"] == [
        {"path": "found/deep/er.TSV", "size_bytes": 12, "format": "tsv"}
    ]
    assert shared.api.import_source("found/deep/er.TSV")["delimiter"] == "\t"
    assert shared.api.list_sources("found/**/*.tsv")["sources"][0]["table"] == "er"


def test_inspecting_stores_nothing(shared):
    shared.write("peek.csv", "a;b\n1;N/A\n2;x\n")
    result = shared.api.inspect_source("peek.csv")
    assert (result["delimiter"], result["columns"], result["rows"][0]) == (";", ["a", "b"], ["1", "N/A"])
    assert "peek" not in table_names(shared)


def test_the_same_file_is_reused(shared):
    first = shared.load("again.csv", content("again"))
    second = shared.load("again.csv", content("again"))
    assert (first["status"], second["status"]) == ("imported", "reused")
    assert (second["table"], second["columns"]) == ("again", first["columns"])


def test_a_renamed_file_reuses_its_table(shared):
    shared.load("before.csv", content("renamed"))
    (shared.source / "before.csv").rename(shared.source / "after.csv")
    assert shared.api.list_sources("after.csv")["sources"][0]["table"] == "before"
    result = shared.api.import_source("after.csv")
    assert (result["status"], result["table"]) == ("reused", "before")
    assert source_of(shared, "before") == "after.csv"


def test_a_copy_is_no_rename(shared):
    shared.load("original.csv", content("copied"))
    result = shared.load("copy.csv", content("copied"), table="wished")
    assert (result["status"], result["table"]) == ("reused", "original")
    assert "'wished'" in result["note"]
    assert source_of(shared, "original") == "original.csv"


def test_a_changed_file_gets_its_own_table(shared):
    shared.load("changed.csv", content("old"))
    shared.write("changed.csv", content("new"))
    assert "table" not in shared.api.list_sources("changed.csv")["sources"][0]
    result = shared.api.import_source("changed.csv")
    stem, _, suffix = result["table"].partition("_")
    assert (result["status"], stem, len(suffix)) == ("imported", "changed", 6)
    assert "replace=true" in result["note"]
    assert (tags(shared, "changed"), tags(shared, result["table"])) == (["old"], ["new"])

    assert shared.api.import_source("changed.csv", replace=True)["table"] == "changed"
    assert tags(shared, "changed") == tags(shared, result["table"]) == ["new"]


def test_replacing_a_table_spares_another_with_the_same_content(shared):
    shared.load("stock.csv", content("december"))
    shared.load("stock.csv", content("january"), table="stock_jan")
    result = shared.api.import_source("stock.csv", table="stock", replace=True)
    assert (result["status"], result["table"]) == ("imported", "stock")
    assert shared.api.import_source("stock.csv", table="stock", replace=True)["status"] == "reused"
    assert not codes(shared.api.query_sql("SELECT * FROM stock, stock_jan"))

    shared.api.delete_table("stock", confirm=True)
    assert shared.rows("SELECT DISTINCT tag FROM stock_jan", dialect="duckdb") == [["january"]]


def test_replace_makes_a_second_table_of_the_same_content(shared):
    shared.load("live.csv", content("snapshot"))
    assert "replace=true" in shared.api.import_source("live.csv", table="frozen")["note"]
    assert shared.api.import_source("live.csv", table="frozen", replace=True)["table"] == "frozen"
    shared.load("live.csv", content("moved on"), replace=True)
    assert (tags(shared, "live"), tags(shared, "frozen")) == (["moved on"], ["snapshot"])


def test_a_table_does_not_follow_a_backup_of_its_file(shared):
    shared.load("rates.csv", content("rate"))
    shared.write("rates_old.csv", content("rate"))
    shared.write("rates.csv", content("rate") + "3,rate\n")
    result = shared.api.diff_tables("rates_old.csv", "rates.csv")
    assert (result["left"], result["added"], codes(result)) == ("rates_old", 1, set())
    assert source_of(shared, "rates") == "rates.csv"
    assert codes(shared.api.query_sql("SELECT * FROM rates")) == {"stale_source"}


def test_importing_a_file_again_leaves_its_edited_table_deletable(shared):
    shared.load("touched.csv", content("touched"))
    outside(shared, "UPDATE touched SET tag = 'mine'")
    shared.api.import_source("touched.csv")
    assert source_of(shared, "touched") == "touched.csv"
    assert "edited" in shared.api.delete_table("touched")["note"]


def test_a_replacement_keeps_the_read_options_that_were_given(shared):
    text = "name,city\nann,rome\nbob,oslo\n"
    shared.load("plain.csv", text, header=False)
    result = shared.load("plain.csv", text + "cy,-\n", table="plain", replace=True)
    assert (result["row_count"], "header=false" in result["note"]) == (4, True)

    result = shared.api.import_source("plain.csv", replace=True, null_markers=["-"])
    assert (result["row_count"], result["columns"][1]["nulls"]) == (4, 1)
    result = shared.api.import_source("plain.csv", replace=True, header=True)
    assert (result["row_count"], result["columns"][1]["nulls"], "header" in result["note"]) == (3, 1, False)

    result = shared.load("unrelated.csv", text + "di,-\n", table="plain", replace=True)
    assert (result["columns"][1]["nulls"], "note" in result) == (0, False)


def test_an_option_that_changes_nothing_today_is_kept_for_tomorrow(shared):
    shared.load("early.csv", "1,2\n3,4\n")
    assert shared.api.import_source("early.csv", replace=True, header=False)["status"] == "reused"
    assert shared.load("early.csv", "x,y\n1,2\n3,4\n", replace=True)["row_count"] == 3


def test_an_error_names_the_options_that_were_kept(shared):
    shared.load("strict.csv", content("strict"), encoding="ascii")
    with fails("bad_encoding", 'encoding="ascii"'):
        shared.load("strict.csv", content("größe"), replace=True)


def test_a_table_whose_record_lacks_the_given_options_stays_without_a_header(shared):
    shared.load("older.csv", "name,city\nann,?\n", header=False, null_markers=["?"])
    outside(
        shared, "UPDATE _tabulite_manifest SET record = json_remove(record, '$.options.given') WHERE name = 'older'"
    )
    result = shared.load("older.csv", "name,city\nann,?\nbob,?\n", replace=True)
    assert (result["row_count"], result["columns"][1]["nulls"]) == (3, 2)


def test_two_readings_of_one_file_are_each_judged_by_the_file(shared):
    def stale(table):
        return message(shared.api.query_sql(f"SELECT count(*) FROM {table}"), "stale_source")

    shared.load("twice.csv", content("twice"))
    shared.api.import_source("twice.csv", table="twice_raw", header=False)
    assert stale("twice") == stale("twice_raw") == ""
    shared.load("twice.csv", content("later"), table="twice_raw", replace=True)
    assert ("table='twice'" in stale("twice"), "twice_raw" in stale("twice"), stale("twice_raw")) == (True, False, "")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("diff_tables", {"left": "aged", "right": "aged"}),
        ("profile_column", {"table": "aged", "column": "tag"}),
        ("profile_table", {"table": "aged"}),
        ("sample_table", {"table": "aged"}),
        ("transform_table", {"table": "aged"}),
        ("validate_table", {"table": "aged", "rules": [{"column": "id", "required": True}]}),
    ],
)
def test_every_tool_says_that_a_table_is_stale(shared, tool, arguments):
    shared.load("aged.csv", content("aged"), replace=True)
    assert not codes(getattr(shared.api, tool)(**arguments))
    shared.write("aged.csv", content("AGED"))
    assert codes(getattr(shared.api, tool)(**arguments)) == {"stale_source"}


def test_the_preview_of_a_delete_says_when_the_table_is_the_only_copy(shared):
    shared.load("last.csv", content("last"))
    assert "source file and exports stay" in shared.api.delete_table("last")["note"]
    file = shared.write("last.csv", content("LAST"))
    assert "has changed since the import, so the table may be the only copy" in shared.api.delete_table("last")["note"]
    file.unlink()
    assert "is gone, so the table may be the only copy" in shared.api.delete_table("last")["note"]


def test_replace_takes_the_name_and_leaves_nothing_of_the_old_table(shared):
    shared.load("replaced.csv", content("first"))
    copies = set((shared.workspace / "columnar").iterdir())
    assert shared.api.profile_column("replaced", "tag")["max"] == "first"
    assert shared.load("replaced.csv", content("second"), replace=True)["table"] == "replaced"
    assert tags(shared, "replaced") == ["second"]
    assert shared.api.profile_column("replaced", "tag")["max"] == "second"
    assert len(set((shared.workspace / "columnar").iterdir()) ^ copies) == 2


def test_a_failed_replacement_keeps_the_old_table(shared):
    shared.load("kept.csv", content("kept"))
    with fails("empty_source"):
        shared.load("kept.csv", "", replace=True)
    assert tags(shared, "kept") == ["kept"]


def test_an_explicit_name_that_is_taken_needs_replace(shared):
    assert shared.load("one.csv", content("one"), table="Chosen Name")["table"] == "chosen_name"
    with fails("table_exists", "replace=true"):
        shared.load("two.csv", content("two"), table="chosen_name")
    shared.api.import_source("two.csv", table="chosen_name", replace=True)
    assert tags(shared, "chosen_name") == ["two"]


def test_read_options_are_part_of_the_identity(shared):
    shared.load("options.csv", content("options"))
    assert shared.api.import_source("options.csv", delimiter=",", encoding="UTF8")["status"] == "reused"
    other = shared.api.import_source("options.csv", null_markers=["options"])
    assert other["status"] == "imported"
    assert (tags(shared, "options"), tags(shared, other["table"])) == (["options"], [None])


@pytest.mark.parametrize(
    ("file", "table"),
    [
        ("Q1 Report-v2.csv", "q1_report_v2"),
        ("2025.csv", "t_2025"),
        ("order.csv", "t_order"),
        ("Größe.csv", "größe"),
        ("sqlite_master.csv", "t_sqlite_master"),
        ("_tabulite_manifest.csv", "t__tabulite_manifest"),
        ("a[1]'; --.csv", "a_1______"),
    ],
)
def test_a_table_name_needs_no_quotes(shared, file, table):
    assert shared.load(file, content(table))["table"] == table
    assert tags(shared, table) == [table]


def test_rows_keep_their_order_and_number_across_parts_of_a_large_file(shared):
    rows = "".join(f"{n},{'x' * 2000}\n" for n in range(1, 10_001))
    assert shared.load("parts.csv", f"n,text\n{rows}")["row_count"] == 10_000
    assert outside(shared, "SELECT count(*), sum(rowid = CAST(n AS INTEGER)) FROM parts") == [(10_000, 10_000)]


def test_a_header_alone_is_an_empty_table(shared):
    result = shared.load("bare.csv", "name,city\n")
    assert (result["row_count"], [column["logical_type"] for column in result["columns"]]) == (0, ["TEXT", "TEXT"])
    assert shared.api.sample_table("bare", seed=1)["rows"] == []
    assert shared.api.profile_column("bare", "city")["distinct"] == 0


def test_delete_asks_first_and_spares_the_users_files(shared):
    shared.load("doomed.csv", content("doomed"))
    export = shared.api.export_query("SELECT * FROM doomed")
    copies = len(list((shared.workspace / "columnar").iterdir()))
    preview = shared.api.delete_table("doomed")
    assert (preview["status"], preview["row_count"]) == ("preview", 2)
    assert "doomed" in table_names(shared)

    assert shared.api.delete_table("DOOMED", confirm=True)["status"] == "deleted"
    with fails("unknown_table"):
        shared.rows("SELECT * FROM doomed")
    assert len(list((shared.workspace / "columnar").iterdir())) == copies - 1
    assert (shared.workspace / export["relative_path"]).exists()
    assert shared.api.import_source("doomed.csv")["status"] == "imported"


def test_delete_gives_the_disk_space_back(shared):
    def size():
        return sum(file.stat().st_size for file in (shared.workspace / "databases").iterdir())

    shared.load("bulky.csv", "id,text\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(5000)))
    shared.load("later.csv", content("later"))
    before = size()
    shared.api.delete_table("bulky", confirm=True)
    assert before - size() > 4_500_000
    assert tags(shared, "later") == ["later"]
    assert outside(shared, "PRAGMA integrity_check") == [("ok",)]
