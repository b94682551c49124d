"""The casts on a server: the same values as in Python, wherever SQL may put a cast."""

import random
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from tabulite_mcp.casting import Cast, months, numbers
from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.servers import open_server
from tabulite_mcp.query.engines.expansion import expand_casts
from tests.casting.test_casting import DE, KNOWN, NUMBER_PIECES, US
from tests.support import fails
from tests.support.fuzz import cast_with_texts

HUGE = 140_000  # More digits than PostgreSQL's numeric holds.
AWKWARD = [
    "", " ", "\n", "1\n", "\n1", "2025-01-31\n", "yes\n", "١٢", "٢٠٢٥-٠١-٣١", "1d", "0x1p3", "NaN", "Infinity", "-0",
    "1e308", "1.7976931348623158e308", "1.7976931348623159e308", "1e309", "-1e9999", "1e-9999", "0e9999", "3e-324",
    "2e-324", "1e-320", "9223372036854775807 ", "-9223372036854775809", "(9,223,372,036,854,775,808)", "'", "\\",
    "1900-02-29", "2000-02-29", "2100-02-29 00:00:00", "0400-02-29", "2004-02-29", "2023-02-29", "0001-01-01",
    "1582-10-10", "9999-12-31T23:59:59.9999999Z", "2025-04-31T10:00:00Z", "2025-01-31 10:00+23:59", "999999.999999",
    "99999 days, 9999999:59:59.999999999", "0." + "0" * 400 + "1", "0." + "0" * 400 + "1e400", "1" + "0" * 310 + "%",
]  # fmt: skip
LONG = ["9" * HUGE, "0" * HUGE + "7", "1." + "3" * HUGE, "0." + "0" * HUGE + "1", " " * HUGE + "5"]
DATE_FORMATS = [
    "%d/%m/%Y", "%m-%d-%y", "%Y%m%d%H%M%S", "%b %Y", "%a, %d %b %Y %H:%M:%S %z", "%B %d, %Y %I:%M:%S.%f %p",
    "%Y.%m.%d (%H) 100%%", "%Y年%m月%d日", "%a %b %d %H:%M:%S %Y", "%d%b%y", "%H:%M:%S.%d.%m.%Y", "%a%b%d%Y", "%FT%T%z",
]  # fmt: skip
MORE_CASTS = [
    *(Cast("REAL", form) for form in numbers.FORMATS),
    *(Cast("INTEGER", form) for form in (US, US + " CR", DE + " S", "m:ss as seconds")),
    *(Cast("DATETIME", form) for form in DATE_FORMATS),
    Cast("BOOLEAN", "sí/não"),
]


def texts_for(cast, rng):
    """Texts that it reads, the same with a character changed, and texts made to break it."""
    texts = [*KNOWN.get(cast, ()), "SÍ"]
    if cast.is_number:
        texts += ["".join(rng.choices(NUMBER_PIECES, k=rng.randint(1, 5))) for _ in range(300)]
    if cast.format in DATE_FORMATS or (cast.is_date and not cast.format):
        for _ in range(40):
            moment = datetime(1890, 1, 1) + timedelta(seconds=rng.uniform(0, 7e9))
            codes = cast.format or rng.choice(["%F", "%FT%TZ", "%F %T.%f", "%F %H:%M%z"])
            texts.append(
                moment.strftime(codes.replace("%z", rng.choice(["GMT", "+14:59", "-0530", "-23:59", "UTC+01"])))
            )
    for text in rng.choices([text for text in texts if 0 < len(text) < 60], k=150):
        at = rng.randrange(len(text))
        texts.append(text[:at] + rng.choice([*"01239 /:-.,\n", ""]) + text[at + 1 :])
    return texts + AWKWARD


@pytest.fixture(scope="module")
def ask(server, remote):
    return lambda sql: remote.api.query_sql(sql, connection="db")


@pytest.fixture(scope="module")
def fetch(server):
    """All rows of SQL with casts, past the caps on a tool's input and result."""
    address = Address.read("db", server.url)
    with closing(open_server(address)) as connection:
        yield lambda sql, **values: connection.fetch(expand_casts(sql, address.dialect), Deadline(60), values)


def differences(fetch, cast, texts):
    listed = ", ".join(f"({number}, {text})" for number, text in enumerate([*map(literal, texts), "NULL"]))
    rows = fetch(f"SELECT {cast.sql('x')} FROM (VALUES {listed}) AS t(n, x) ORDER BY n")
    assert rows.pop() == (None,)
    pairs = ((text[:50], value, cast.read(text)) for text, (value,) in zip(texts, rows, strict=True))
    return [(text, got, wanted) for text, got, wanted in pairs if (type(got), got) != (type(wanted), wanted)]


@pytest.mark.parametrize("cast", dict.fromkeys([*KNOWN, *MORE_CASTS]), ids=lambda cast: cast.sql("x"))
def test_a_server_reads_what_python_reads(fetch, cast):
    texts = texts_for(cast, random.Random(cast.sql("x")))
    if cast.format in (None, US, "%d/%m/%Y"):
        texts += LONG
    assert differences(fetch, cast, texts) == []


def test_a_server_agrees_on_random_formats(fetch, server):
    cases, compared = 300 if server.engine == "postgresql" else 40, 0
    for seed in range(cases):
        cast, texts = cast_with_texts(random.Random(seed))
        try:
            cast.read("")
        except TabuliteError:
            continue
        assert differences(fetch, cast, [text[:2000] for text in texts if "\0" not in text]) == [], cast
        compared += 1
    assert compared > cases / 2


@pytest.mark.parametrize("language", months.LANGUAGES)
def test_a_server_knows_every_month_name(fetch, language):
    texts = [f"3 {case(name)} 2025" for name in months.month_numbers(language) for case in (str.lower, str.upper)]
    assert differences(fetch, Cast("DATE", f"%d %({language})b %Y"), texts) == []


@pytest.mark.parametrize("cast", KNOWN, ids=lambda cast: cast.sql("x"))
def test_constants_are_folded_without_an_error(fetch, server, cast):
    texts = [*KNOWN[cast], *AWKWARD] if server.engine == "postgresql" else list(KNOWN[cast])[-2:]
    for start in range(0, len(texts), 20):
        some = texts[start : start + 20]
        assert fetch(f"SELECT {', '.join(cast.sql(literal(text)) for text in some)}") == [tuple(map(cast.read, some))]


TYPED = {
    "TRY_INTEGER(12)": 12,
    "TRY_INTEGER(12.00)": 12,
    "TRY_INTEGER(12.5)": None,
    "TRY_INTEGER(CAST(120 AS double precision))": 120,
    "TRY_INTEGER(CAST(0 AS double precision))": 0,
    "TRY_INTEGER(CAST(-2e15 AS double precision))": -2 * 10**15,
    "TRY_INTEGER(CAST(1e-30 AS double precision))": None,
    "TRY_INTEGER(CAST(1e30 AS double precision))": None,
    "TRY_INTEGER('1.2E1')": None,
    "TRY_INTEGER(12.000, '1.234,56')": 12,
    "TRY_REAL(1.234, '1.234,56')": 1.234,
    "TRY_REAL(CAST(0.1 AS double precision), '1.234,56')": 0.1,
    "TRY_REAL(CAST('NaN' AS double precision))": None,
    "TRY_REAL(NULL)": None,
    "TRY_BOOLEAN(1 > 2)": 0,
    "TRY_BOOLEAN(CAST(1 AS double precision))": 1,
    "TRY_DATE(DATE '2025-01-31', '%d/%m/%Y')": "2025-01-31",
    "TRY_DATE(TIMESTAMP '2025-01-31 23:00:00')": "2025-01-31",
    "TRY_DATE(20250131, '%Y%m%d')": "2025-01-31",
    "TRY_DATETIME(DATE '2025-01-31')": "2025-01-31 00:00:00",
    "TRY_DATETIME(TIMESTAMP '2025-01-31 23:00:00.25')": "2025-01-31 23:00:00.250000",
    "TRY_DATETIME(CAST('2025-01-31 00:30:00 Europe/Paris' AS timestamp with time zone))": "2025-01-30 23:30:00",
    "TRY_DATETIME(CAST(45688.5 AS double precision), 'excel')": "2025-01-31 12:00:00",
}


def test_a_value_with_a_type_keeps_its_meaning(fetch):
    assert dict(zip(TYPED, fetch(f"SELECT {', '.join(TYPED)}")[0], strict=True)) == TYPED


def test_a_parameter_can_be_cast(fetch):
    sql = "SELECT TRY_DATE(:date, '%d/%m/%Y'), TRY_INTEGER(:text), TRY_INTEGER(:number), TRY_REAL(:nothing)"
    assert fetch(sql, date="1/2/2025", text="x", number=3.0, nothing=None) == [("2025-02-01", None, 3, None)]


@pytest.mark.postgres
def test_postgres_columns_of_its_own_kinds(postgres, make_shared_project):
    postgres.admin(
        "CREATE COLLATION cast_loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
        "CREATE DOMAIN cast_price AS numeric; CREATE TABLE cast_kinds AS SELECT '1.5' COLLATE cast_loose AS a,"
        " 1.234::cast_price AS b, '7'::char(5) AS c, 'infinity'::date AS d, '0044-03-15 BC'::timestamp AS e"
    )
    sql = "SELECT TRY_REAL(a), TRY_REAL(b, '1.234,56'), TRY_INTEGER(c), TRY_DATE(d), TRY_DATE(e) FROM cast_kinds"
    project = make_shared_project(connections=f"db={postgres.url}")
    assert project.api.query_sql(sql, connection="db")["rows"] == [[1.5, 1.234, 7, None, None]]


SALES = "(VALUES ('31/01/2025', '1.5'), ('31/1/2025', ' 2.5'), ('30/02/2025', 'n/a')) AS sales(day, amount)"
DAY = "TRY_DATE(day, '%d/%m/%Y')"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (f"SELECT {DAY}, TRY_INTEGER(sum(TRY_REAL(amount))), TRY_REAL(count(*)) FROM {SALES} GROUP BY {DAY}"
         f" ORDER BY {DAY}",
         [["2025-01-31", 4, 2.0], [None, None, 1.0]]),
        (f"SELECT extract(year FROM {DAY}), count(*) FROM {SALES} GROUP BY {DAY} ORDER BY 2",
         [[None, 1], [2025, 2]]),
        (f"SELECT TRY_REAL(trim(amount)) FROM {SALES} GROUP BY trim(amount) ORDER BY 1", [[1.5], [2.5], [None]]),
        (f"SELECT TRY_REAL(trim(amount)) FROM {SALES} GROUP BY try_real( trim(amount) ) ORDER BY 1",
         [[1.5], [2.5], [None]]),
        (f"SELECT DISTINCT TRY_INTEGER(sum(TRY_REAL(amount)) OVER ()) FROM {SALES}", [[4]]),
        (f"SELECT count(*) FROM {SALES} WHERE {DAY} = TRY_DATE((SELECT '2025-01-31'))", [[2]]),
        ("SELECT (ARRAY[1, TRY_INTEGER('7'), 3])[2], TRY_INTEGER((ARRAY['1', '2'])[2] -- a, b)\n)", [[7, 2]]),
        ("SELECT 'TRY_REAL(x)' /* TRY_REAL( */, -TRY_REAL('1''234.5', '1''234.56')", [["TRY_REAL(x)", -1234.5]]),
        (f"SELECT {'TRY_INTEGER(1 + TRY_REAL(' * 4}amount{') * 2)' * 4} FROM {SALES} ORDER BY 1", [[39], [55], [None]]),
    ],
)  # fmt: skip
def test_a_cast_works_wherever_a_function_does(ask, sql, rows):
    assert ask(sql)["rows"] == rows


def test_a_cast_without_an_alias_is_named_as_written(ask):
    sql = f"SELECT DISTINCT {DAY}, TRY_REAL(amount) a, day IS DISTINCT FROM 'x' AS b, try_real(amount) FROM {SALES}"
    assert ask(sql)["columns"] == [DAY, "a", "b", "try_real(amount)"]


@pytest.mark.parametrize(
    ("call", "code"),
    [("TRY_DATE(day, 'dd/mm')", "unknown_format"), ("TRY_DATE(day, amount)", "sql_error"), ("TRY_REAL()", "sql_error")],
)
def test_a_bad_call_is_an_error(ask, call, code):
    with fails(code, "format"):
        ask(f"SELECT {call} FROM {SALES}")


def test_trinos_own_functions_are_left_alone():
    sql = "SELECT try(1 / 0), try_cast(x AS bigint), try_real, s.try_date(x) FROM t"
    assert expand_casts(sql, "trino") == sql


@pytest.mark.parametrize("dialect", ["postgres", "trino"])
def test_nesting_adds_to_the_length_and_does_not_multiply_it(dialect):
    ten, twenty = (len(expand_casts(f"SELECT {'TRY_INTEGER(' * depth}x{')' * depth}", dialect)) for depth in (10, 20))
    assert twenty < 2.1 * ten
