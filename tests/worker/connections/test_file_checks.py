"""Files that are queried in place get the checks, from a profile that lasts for one call."""

from contextlib import closing

import pytest

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.answers import query_result
from tabulite_mcp.worker.connections import profiles, text
from tabulite_mcp.worker.connections.files import SourceFiles
from tests.support import codes, message
from tests.worker.connections.test_query_file import parquet

FILMS = "title,budget,genre,rating\nUp,9000,Drama,7.5\nOut,120000,drama,unrated\nIn,35000,Comedy,8\nOn,700,Comedy,6\n"


@pytest.fixture(scope="module")
def lake(make_shared_project):
    project = make_shared_project()
    films = project.write("films.csv", FILMS)
    parquet(project, "films.parquet", f"FROM read_csv('{films}', all_varchar = true)")
    typed = "SELECT *, DATE '2025-01-01' + budget::INTEGER // 1000 AS day, budget / 7 AS share, [genre] AS tags"
    parquet(project, "typed.parquet", f"{typed} FROM read_csv('{films}')")
    return project


@pytest.mark.parametrize("path", ["films.csv", "films.parquet", "films*.csv", "films*.parquet"])
def test_text_is_checked(lake, path):
    def ask(sql):
        return lake.api.query_file(path, sql)

    assert "TRY_INTEGER(budget)" in message(ask("SELECT max(budget) FROM data"), "text_comparison")
    assert "'drama'" in message(ask("SELECT count(*) FROM Data WHERE genre = 'Drama'"), "near_value")
    assert "'unrated'" in message(ask("SELECT avg(TRY_REAL(rating)) FROM data"), "values_skipped")
    sound = ask("SELECT avg(TRY_REAL(rating)), max(TRY_INTEGER(budget)) FROM data WHERE genre = 'Comedy'")
    assert (sound["rows"], codes(sound), "note" in sound) == ([[7, 35000]], set(), False)


def test_a_suggestion_runs_on_the_file(lake):
    lake.write("prices.csv", 'item,price\na,"$1,200.50"\nb,$3.25\n')
    (warning,) = lake.api.query_file("prices.csv", "SELECT sum(TRY_REAL(price)) FROM data")["warnings"]
    mended = lake.api.query_file("prices.csv", warning["suggested_sql"])
    assert (mended["rows"], codes(mended)) == ([[1203.75]], set())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(budget), sum(budget), min(day), max(day) - min(day), sum(share::INTEGER) FROM data",
        "SELECT title FROM data WHERE budget > 900 AND day < '2026-01-01' ORDER BY budget DESC LIMIT 1",
        "SELECT tags, budget, count(*) FROM data WHERE budget = 700 GROUP BY ALL",
    ],
)
def test_typed_columns_are_not_taken_for_text(lake, sql):
    assert not codes(lake.api.query_file("typed.parquet", sql))


def test_a_join_on_typed_columns_is_checked(lake):
    parquet(lake, "lines.parquet", "FROM (VALUES (1, 10), (1, 20), (2, 30)) v(k, amount)")
    sql = "SELECT sum(a.amount) FROM data a JOIN data b ON a.k = b.k"
    assert codes(lake.api.query_file("lines.parquet", sql)) == {"join_fanout"}


def test_other_columns_settle_the_decimal_mark_as_in_an_import(lake):
    lake.load("marks.csv", "weight\tprice\n1.234\t2,5\n2.345\t3,75\n")
    sql = "SELECT sum(TRY_REAL(weight)) FROM {}"
    direct = lake.api.query_file("marks.csv", sql.format("data"))
    assert codes(direct) == codes(lake.api.query_sql(sql.format("marks"))) == {"ambiguous_format"}


def test_nothing_learned_outlives_the_files_content(lake):
    for second, expected in (("Red", {"near_value"}), ("tan", set())):
        lake.write("colours.csv", f"colour,n\nred,1\n{second},2\n")
        assert codes(lake.api.query_file("colours.csv", "SELECT count(*) FROM data WHERE colour = 'red'")) == expected


def test_a_file_is_loaded_once_and_profiled_only_as_needed(lake, tmp_path, monkeypatch):
    loads, profiled = [], []
    load, profiler = text.plan_import, profiles.Profiler
    monkeypatch.setattr(text, "plan_import", lambda *given: loads.append(given) or load(*given))
    monkeypatch.setattr(profiles, "Profiler", lambda *given: profiled.extend(given[2]) or profiler(*given))
    session = Session(Config(lake.source, tmp_path / "workspace"), tmp_path)
    with session.call(Deadline(60), silent), closing(session.columnar):
        files = SourceFiles(session, lake.source, "films.csv")
        assert not query_result(session, files, "SELECT * FROM data LIMIT 2").warnings
        assert (len(loads), profiled) == (1, [])
        assert query_result(session, files, "SELECT count(TRY_REAL(rating)) FROM data WHERE title > 'J'").warnings
        assert len(loads) == 2
        assert profiled.count(("rating", "rating")) == 1
    session.sqlite.db.close()
    assert not session.workspace.catalog.exists()


def test_a_column_in_use_is_profiled_past_the_first_rows(lake):
    lake.write("late.csv", "n,amount\n" + "".join(f"{n},{'' if n < 2500 else n * 3}\n" for n in range(4000)))
    result = lake.api.query_file("late.csv", "WITH t AS (FROM data) SELECT max(amount) FROM t")
    assert codes(result) == {"text_comparison"}
