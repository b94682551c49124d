"""The SQL and the steps of other tools get a hint, and following the hint gives the right answer."""

import json
import re

import pytest

from tabulite_mcp.database.hints import HINTS
from tabulite_mcp.specs.steps import STEPS
from tabulite_mcp.specs.steps.hints import EXAMPLES
from tests.support.saved import client_for, error_of

SQLITE, DUCKDB = ["sqlite"], ["duckdb"]
BOTH = SQLITE + DUCKDB
CASTS = {"TRY_REAL(n)": 3.0, "TRY_INTEGER(n)": 3, "TRY_DATE(d)": "2025-01-31", "CAST(n AS TEXT)": "3"}
# The dialects, expressions that fail in them, and what each remedy in the hint gives for the table `one`.
EXPRESSIONS = [
    (
        SQLITE,
        ["DATE_TRUNC('month', d)", "date_trunc(TRY_DATE(d), MONTH)", "DATETRUNC(month, d)"],
        {
            "date(TRY_DATE(d), 'start of month')": "2025-01-01",
            "date(TRY_DATE(d), '-6 days', 'weekday 1')": "2025-01-27",
        },
    ),
    (
        DUCKDB,
        ["DATE_TRUNC('month', d)", "date_trunc(TRY_DATE(d), MONTH)", "DATETRUNC(month, d)"],
        {"date_trunc('month', TRY_DATE(d))": "2025-01-01 00:00:00"},
    ),
    (
        SQLITE,
        ["year(d)", "EXTRACT(YEAR FROM d)", "DATEPART(year, d)", "date_part('year', d)"],
        {"CAST(strftime('%Y', TRY_DATE(d)) AS INTEGER)": 2025, "(strftime('%m', TRY_DATE(d)) + 2) / 3": 1},
    ),
    (DUCKDB, ["DATEPART(year, d)"], {"date_part('year', TRY_DATE(d))": 2025}),
    (SQLITE, ["date_format(d, '%Y-%m')", "to_char(d, 'YYYY-MM')"], {"strftime('%Y-%m', TRY_DATE(d))": "2025-01"}),
    (DUCKDB, ["date_format(d, '%Y-%m')", "to_char(d, 'YYYY-MM')"], {"strftime(TRY_DATE(d), '%Y-%m')": "2025-01"}),
    (
        SQLITE,
        ["DATEDIFF(day, a, b)", "DATEDIFF(b, a)", "DATE_DIFF(b, a, DAY)"],
        {"julianday(TRY_DATE(b)) - julianday(TRY_DATE(a))": 2},
    ),
    (
        DUCKDB,
        ["DATEDIFF(day, a, b)", "DATEDIFF(TRY_DATE(b), TRY_DATE(a))", "julianday(b) - julianday(a)"],
        {"date_diff('day', TRY_DATE(a), TRY_DATE(b))": 2},
    ),
    (
        SQLITE,
        ["DATEADD(day, 7, d)", "date_add(d, INTERVAL 7 DAY)", "d + INTERVAL '7 days'"],
        {"date(TRY_DATE(d), '+7 days')": "2025-02-07"},
    ),
    (DUCKDB, ["DATEADD(day, 7, d)"], {"TRY_DATE(d) + INTERVAL 7 DAY": "2025-02-07 00:00:00"}),
    (DUCKDB, ["datetime(d)", "date(d, 'start of month')"], {"TRY_DATETIME(d)": "2025-01-31 00:00:00"}),
    (SQLITE, ["d >= DATE '2025-01-31'"], {"TRY_DATE(d) >= '2025-01-31'": 1}),
    (SQLITE, ["n::real", "TRY_CAST(n AS REAL)"], CASTS),
    (BOTH, ["SAFE_CAST(n AS FLOAT64)", "CONVERT(int, n)", "to_number(n)"], CASTS),
    (SQLITE, ["listagg(x, ', ')", "group_concat(x SEPARATOR ', ')"], {"group_concat(x, ', ')": "web"}),
    (
        DUCKDB,
        ["listagg(x, ', ') WITHIN GROUP (ORDER BY x)", "group_concat(x SEPARATOR ', ')"],
        {"string_agg(x, ', ' ORDER BY x)": "web"},
    ),
    (
        SQLITE,
        ["percentile_cont(0.5) WITHIN GROUP (ORDER BY n)", "quantile(n, 0.5)"],
        {"percentile_cont(TRY_REAL(n), 0.5)": 3, "percentile_disc(TRY_REAL(n), 0.5)": 3},
    ),
    (BOTH, ["NVL(x, 'none')", "ISNULL(x, 'none')"], {"coalesce(x, 'none')": "web", "x IS NULL": 0}),
    (BOTH, ["IFF(x = 'web', 1, 0)"], {"CASE WHEN x = 'web' THEN 1 ELSE 0 END": 1}),
    (SQLITE, ["COUNTIF(x = 'web')"], {"count(*) FILTER (WHERE x = 'web')": 1}),
    (SQLITE, ["greatest(n, 2)", "least(n, 2)"], {"max(TRY_REAL(n), 2)": 3, "min(TRY_REAL(n), 2)": 2}),
    (SQLITE, ["x ILIKE 'W%'"], {"FOLD(x) LIKE 'w%'": 1}),
    (SQLITE, ["x RLIKE '^w'", "x ~ '^w'", "regexp_like(x, '^w')"], {"x REGEXP '^w'": 1}),
    (DUCKDB, ["x REGEXP '^w'", "regexp_like(x, '^w')"], {"regexp_matches(x, '^w')": True}),
    (SQLITE, ["LEN(x)"], {"length(x)": 3}),
    (SQLITE, ["LEFT(x, 2)", "substring(x FROM 1 FOR 2)"], {"substr(x, 1, 2)": "we", "substr(x, -2)": "eb"}),
    (BOTH, ["CHARINDEX('e', x)"], {"instr(x, 'e')": 2}),
]
# A step that an example shows, and the rows that it makes of the table `t`, each joined by spaces.
STEP_RESULTS = {
    "filter": ["web 3", "app 10"],
    "dropna": ["web 3", "app 10", "web 1"],
    "mutate": ["web 3 6.0", "app 10 20.0", "None 0 0.0", "web 1 2.0"],
    "astype": ["web 3.0", "app 10.0", "None 0.0", "web 1.0"],
    "strip": ["web 3", "app 10", "None 0", "web 1"],
    "lower": ["web 3", "app 10", "None 0", "web 1"],
    "upper": ["WEB 3", "APP 10", "None 0", "WEB 1"],
    "drop": ["3", "10", "0", "1"],
    "project": ["web 3", "app 10", "None 0", "web 1"],
    "recode": ["online 3", "app 10", "None 0", "online 1"],
    "gsub": ["online 3", "app 10", "None 0", "online 1"],
    "pivot_table": ["4 10 0"],
    "melt": ["x web", "n 3", "x app", "n 10", "x None", "n 0", "x web", "n 1"],
    "grep": ["app 10"],
    "fill_na": ["web 3", "app 10", "none 0", "web 1"],
    "ffill": ["web 3", "app 10", "app 0", "web 1"],
    "bfill": ["web 3", "app 10", "web 0", "web 1"],
    "drop_duplicates": ["web 3", "app 10", "None 0"],
    "ORDER BY": ["app 10", "web 3", "web 1", "None 0"],
    "limit": ["web 3", "app 10"],
    "slice_tail": ["None 0", "web 1"],
    "skip": ["app 10", "None 0", "web 1"],
    "row_number": ["1 web 3", "2 app 10", "3 None 0", "4 web 1"],
    "unnest": ["web 3", "app 10", "None 0", "web 1"],
    "merge": ["app 10 7"],
    "left_join": ["web 3 None", "app 10 7", "None 0 None", "web 1 None"],
    "anti_join": ["web 3", "None 0", "web 1"],
    "concat": ["web 3", "app 10", "None 0", "web 1", "app 7"],
    "anonymize": ["*** 3", "*** 10", "None 0", "*** 1"],
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    root = tmp_path_factory.mktemp("hints")
    files = {
        "one": "d,a,b,x,n\n2025-01-31,2024-02-28,2024-03-01,web,3\n",
        "t": "x,n\nweb,3\napp,10\n,0\nweb,1\n",
        "other": "x,n\napp,7\n",
        "long": "x,y,n\nweb,k,3\napp,k,10\nweb,k,1\n",
    }
    with client_for(root, "") as client:
        for name, text in files.items():
            (root / "source" / f"{name}.csv").write_text(text, encoding="utf-8")
            client.call("import_source", path=f"{name}.csv", header=True)
        yield client


def hint(client, sql, dialect="sqlite"):
    return error_of(client, "query_sql", sql=sql, dialect=dialect)["message"]


def rows(client, sql, dialect="sqlite"):
    return client.call("query_sql", sql=sql, dialect=dialect)["rows"]


@pytest.mark.parametrize(("dialects", "foreign", "remedies"), EXPRESSIONS)
def test_a_foreign_expression_is_told_what_to_write(client, dialects, foreign, remedies):
    for dialect in dialects:
        for expression in foreign:
            message = hint(client, f"SELECT {expression} FROM one", dialect)
            assert [remedy for remedy in remedies if remedy not in message] == [], message
            assert "Did you mean" not in message
        assert rows(client, f"SELECT {', '.join(remedies)} FROM one", dialect) == [list(remedies.values())]


@pytest.mark.parametrize("dialect", BOTH)
def test_hints_about_parsing_dates_and_today(client, dialect):
    assert "TRY_DATE(x, '%d/%m/%Y')" in hint(client, "SELECT to_date(x, 'DD/MM/YYYY') FROM one", dialect)
    assert rows(client, "SELECT TRY_DATE(x, '%d/%m/%Y') FROM (SELECT '01/02/2025' AS x)", dialect) == [["2025-02-01"]]
    for foreign in ("getdate()", "SYSDATE"):
        assert "CURRENT_DATE" in hint(client, f"SELECT {foreign}", dialect)
    assert rows(client, "SELECT CURRENT_DATE > TRY_DATE(d) FROM one", dialect) == [[1]]


@pytest.mark.parametrize(
    ("dialects", "foreign", "remedy", "expected"),
    [
        (BOTH, "SELECT TOP 5 n FROM t", "LIMIT 5", ["3", "10", "0", "1"]),
        (BOTH, "SELECT TOP (5) n FROM t", "LIMIT 5", ["3", "10", "0", "1"]),
        (SQLITE, "SELECT n FROM t FETCH FIRST 5 ROWS ONLY", "LIMIT 5", ["3", "10", "0", "1"]),
        (DUCKDB, "SELECT n FROM t LIMIT 1, 5", "LIMIT 5 OFFSET 1", ["10", "0", "1"]),
    ],
)
def test_a_foreign_limit(client, dialects, foreign, remedy, expected):
    for dialect in dialects:
        assert remedy in hint(client, foreign, dialect)
        assert rows(client, f"SELECT n FROM t {remedy}", dialect) == [[n] for n in expected]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT split_part(d, '-', 1) FROM one", [["2025"]]),
        ("SELECT n FROM t QUALIFY row_number() OVER (ORDER BY TRY_REAL(n) DESC) = 1", [["10"]]),
        ("SELECT x, count(*) FROM one GROUP BY ALL", [["web", 1]]),
        ("SELECT TRY_DATE(d) + INTERVAL 1 MONTH FROM one", [["2025-02-28 00:00:00"]]),
    ],
)
def test_what_only_duckdb_has_is_sent_there(client, sql, expected):
    assert 'ass dialect="duckdb"' in hint(client, sql)
    assert rows(client, sql, "duckdb") == expected


def test_the_functions_said_to_be_duckdbs_are_there(client):
    (names,) = [item.functions.split() for item in HINTS if item.sqlite.startswith("Pass dialect")]
    for name in set(names) - {"rollup", "cube"}:
        result = client.raw("query_sql", {"sql": f"SELECT {name}(x) FROM one", "dialect": "duckdb"})
        assert "unknown_function" not in result.content[0].text


def test_string_agg_works_or_names_group_concat(client):
    """SQLite has it from version 3.44."""
    text = client.raw("query_sql", {"sql": "SELECT string_agg(x, ', ') FROM t"}).content[0].text
    assert "web, app, web" in text or "Write group_concat(x, ', ')" in text


@pytest.mark.parametrize("dialect", BOTH)
@pytest.mark.parametrize("sql", ["SHOW TABLES", "show columns from t;", ".tables", "\\dt"])
def test_asking_for_the_schema_names_the_tools(client, sql, dialect):
    assert "Call list_tables to see the tables, and profile_table" in hint(client, sql, dialect)


def test_describe_names_profile_table(client):
    assert "Call profile_table" in hint(client, "DESCRIBE t")


@pytest.mark.parametrize("dialect", BOTH)
def test_other_mistakes_get_no_such_hint(client, dialect):
    assert "Mend the SQL" in hint(client, "SELECT 'TOP 5 ILIKE ::', \"qualify\" FROM t WHERE", dialect)
    assert "Call profile_table" in hint(client, "SELECT day FROM t", dialect)
    assert "Mend the SQL" in hint(client, "SELECT date_trunc('month', day) FROM t WHERE", dialect)


def step_hint(client, op):
    return error_of(client, "transform_table", table="t", steps=[{"op": op}])["message"]


@pytest.mark.parametrize(("op", "expected"), STEP_RESULTS.items())
def test_a_foreign_step_is_shown_ours(client, op, expected):
    step = json.loads(re.search(r"\{.*\}", step_hint(client, op))[0])
    result = client.call("transform_table", table="t", steps=[step])
    assert [" ".join(map(str, row)) for row in result["rows"]] == expected


def test_what_no_step_does_is_shown_as_sql(client):
    sql = re.sub(r"\bt\b", "long", step_hint(client, "group_by").partition("as in ")[2].removesuffix("."))
    assert sorted(rows(client, sql, "sqlite")) == [["app", 10], ["web", 4]]


def test_no_example_is_for_a_word_that_is_a_step_or_has_another():
    words = [word for names in EXAMPLES for word in names.split()] + list(STEPS)
    assert len(words) == len(set(words))


def test_a_step_without_an_op_is_shown_the_form(client):
    message = error_of(client, "transform_table", table="t", steps=[{"head": {"count": 2}}])["message"]
    assert '{"op": "head", "count": 2}' in message
