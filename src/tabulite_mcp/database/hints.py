"""Hints for SQL written for another database, such as "use LIMIT" for `SELECT TOP 5`.

A hint is only added to an error that an engine has already raised. It never decides whether SQL runs.

In the examples, `d`, `a` and `b` are columns of dates, `n` is one of numbers, and `x` and `y` are any columns.
"""

import re
from dataclasses import dataclass
from typing import Literal

from tabulite_mcp.common.sqltext import fold_name, tokens

Dialect = Literal["sqlite", "duckdb"]

_UNIT = "(?:year|quarter|month|week|day|hour|minute|second|yy|yyyy|mm|dd)"
_ARGUMENT = r"(?:[^(),]|\([^()]{0,200}\)){1,200}"
_CASTS = "Cast with TRY_REAL(n), TRY_INTEGER(n), TRY_DATE(d) or CAST(n AS TEXT)."
_MOST_HINTS = 3


@dataclass(frozen=True)
class Hint:
    """What triggers a hint (`functions`, `syntax`), and its advice: for `both` dialects, or for each that needs it."""

    functions: str = ""  # Names, separated by spaces.
    syntax: str = ""  # A regular expression over what `_outline` gives.
    both: str = ""
    sqlite: str = ""
    duckdb: str = ""

    def remedy(self, dialect: Dialect) -> str:
        return self.both or (self.sqlite if dialect == "sqlite" else self.duckdb)


LIST_TABLES = "Call list_tables to see the tables, and profile_table for a table's columns."
HINTS = [
    Hint(syntax=r"^(?:show|\.|\\) ", both=LIST_TABLES),
    Hint(syntax="^(?:describe|desc|summarize) ", sqlite="Call profile_table to see a table's columns."),
    Hint("top", r"\bselect (?:distinct )?top [\d(]", both="In place of TOP 5, end the query with LIMIT 5."),
    Hint(syntax=r"\bfetch (?:first|next)\b", sqlite="In place of FETCH FIRST, end the query with LIMIT 5."),
    Hint(syntax=r"\blimit \d+ , \d", duckdb="In place of LIMIT 1, 5 write LIMIT 5 OFFSET 1."),
    Hint(
        "date_trunc datetrunc timestamp_trunc datetime_trunc",
        rf"\b\w+_?trunc \( (?:{_UNIT} ,|(?!''){_ARGUMENT}, {_UNIT} \))",
        sqlite="Write date(TRY_DATE(d), 'start of month'), or 'start of year'. A week's Monday is "
        "date(TRY_DATE(d), '-6 days', 'weekday 1'). For other units pass dialect=\"duckdb\".",
        duckdb="Write date_trunc('month', TRY_DATE(d)).",
    ),
    Hint(
        "year month day hour minute quarter dayofmonth date_part datepart extract",
        rf"\bextract \( \w+ from\b|\bdate_?part \( {_UNIT} ,",
        sqlite="Write CAST(strftime('%Y', TRY_DATE(d)) AS INTEGER); %m is the month, %d the day and %H the hour. "
        "The quarter is (strftime('%m', TRY_DATE(d)) + 2) / 3.",
    ),
    Hint("datepart", rf"\bdate_?part \( {_UNIT} ,", duckdb="Write date_part('year', TRY_DATE(d))."),
    Hint(
        "date_format to_char format_date format_datetime format_timestamp formatdatetime",
        sqlite="For a date write strftime('%Y-%m', TRY_DATE(d)); %d is the day, and %H:%M:%S the time.",
        duckdb="For a date write strftime(TRY_DATE(d), '%Y-%m'); %d is the day, and %H:%M:%S the time.",
    ),
    Hint(
        "datediff date_diff timestampdiff timestamp_diff days_between julianday",
        rf"\b(?:date|timestamp)_?diff \( (?:{_UNIT} ,|(?!''){_ARGUMENT},{_ARGUMENT}, {_UNIT} \))",
        sqlite="The days from a to b are julianday(TRY_DATE(b)) - julianday(TRY_DATE(a)).",
        duckdb="The days from a to b are date_diff('day', TRY_DATE(a), TRY_DATE(b)).",
    ),
    Hint(
        "dateadd date_add date_sub adddate subdate add_months timestampadd",
        rf"\b(?:date|timestamp)_?add \( {_UNIT} ,|\binterval (?:''|[-\d])",
        sqlite="Write date(TRY_DATE(d), '+7 days'). For months or years, which SQLite carries past a short month's "
        'end, pass dialect="duckdb" and write TRY_DATE(d) + INTERVAL 1 MONTH.',
    ),
    Hint("dateadd adddate subdate add_months timestampadd", duckdb="Write TRY_DATE(d) + INTERVAL 7 DAY."),
    Hint(
        "datetime",
        rf"\bdate \( {_ARGUMENT}, ''",
        duckdb="SQLite's date modifiers are not here. Write TRY_DATETIME(d), date_trunc('month', TRY_DATE(d)) or "
        "TRY_DATE(d) + INTERVAL 7 DAY.",
    ),
    Hint(syntax=r"\b(?:date|timestamp) ''", sqlite="A date is plain text here: write TRY_DATE(d) >= '2025-01-31'."),
    Hint(
        "to_date str_to_date parse_date date_parse",
        both="Write TRY_DATE(x, '%d/%m/%Y'), with the text's own format.",
    ),
    Hint(
        "now getdate sysdate curdate today",
        r"\bsysdate\b|\bcurrent_(?:date|timestamp) \(",
        both="Write CURRENT_DATE or CURRENT_TIMESTAMP, with no parentheses. Both are in UTC.",
    ),
    Hint(syntax=r": :|\btry_cast \(", sqlite=_CASTS),
    Hint("convert try_convert to_number", r"\bsafe_cast \(|\b(?:try_)?convert \( \w+", both=_CASTS),
    Hint(
        "string_agg listagg array_agg",
        r"\bseparator ''|\blistagg \(",
        sqlite="Write group_concat(x, ', '). To order the items, pass dialect=\"duckdb\" and write "
        "string_agg(x, ', ' ORDER BY x).",
    ),
    Hint(
        syntax=rf"\bseparator ''|\b(?:listagg|string_agg) \( {_ARGUMENT}(?:, '' )?\) within\b",
        duckdb="Write string_agg(x, ', ' ORDER BY x).",
    ),
    Hint(
        "quantile quantile_cont approx_percentile percentile_approx",
        r"\bpercentile_(?:cont|disc) \( [\d. ]+\) within\b",
        sqlite="Write percentile_cont(TRY_REAL(n), 0.5) or percentile_disc(TRY_REAL(n), 0.5), with no WITHIN GROUP.",
    ),
    Hint(
        "slope intercept rsq linest",
        both="Write regr_slope(TRY_REAL(n), TRY_REAL(x)), with the dependent value first. So too regr_intercept and "
        "regr_r2.",
    ),
    Hint(
        "similarity jaro_winkler jarowinkler_similarity",
        both="Write jaro_winkler_similarity(FOLD(x), FOLD(y)), which is from 0 to 1.",
    ),
    Hint("nvl isnull", r"\bisnull \(", both="Write coalesce(x, 'none'). To test for a missing value, x IS NULL."),
    Hint("if iif iff", both="Write CASE WHEN x = 'web' THEN 1 ELSE 0 END."),
    Hint("countif count_if", both="Write count(*) FILTER (WHERE x = 'web')."),
    Hint("greatest least", sqlite="Write max(TRY_REAL(n), 2) or min(TRY_REAL(n), 2). A NULL argument gives NULL."),
    Hint(syntax=r"\bilike\b", sqlite="Write FOLD(x) LIKE 'w%', with the pattern in lower case."),
    Hint(
        "regexp_like regexp_contains regexp_matches",
        r"\brlike\b|~ (?:\* )?''",
        sqlite="Write x REGEXP '^w'.",
    ),
    Hint("regexp_like regexp_contains", r"\b(?:rlike|regexp) ''", duckdb="Write regexp_matches(x, '^w')."),
    Hint("len char_length character_length", sqlite="Write length(x)."),
    Hint(
        "left right",
        rf"\b(?:left|right) \(|\bsubstring \( {_ARGUMENT} from\b",
        sqlite="Write substr(x, 1, 2) for the first two characters, and substr(x, -2) for the last two.",
    ),
    Hint("charindex locate strpos", both="Write instr(x, 'e'): the text first, then what to find in it."),
    Hint(
        "split_part string_split regexp_extract regexp_replace lpad rpad starts_with ends_with contains "
        "dayname monthname dayofweek week last_day strptime mode arg_max arg_min max_by min_by any_value bool_and "
        "bool_or approx_count_distinct rollup cube levenshtein jaro_similarity",
        r"\bqualify\b|\bdistinct on \(|\bgroup by (?:all|grouping sets)\b|\* (?:exclude|replace) \(|\b(?:un)?pivot \(",
        sqlite='Pass dialect="duckdb", which has this.',
    ),
]


def for_function(name: str, dialect: Dialect) -> str:
    """What to write for a function that the dialect lacks, or that takes other arguments there. Empty if unknown."""
    return _advice([hint for hint in HINTS if fold_name(name) in hint.functions.split()], dialect)


def for_syntax(sql: str, dialect: Dialect) -> str:
    """What to write for the foreign syntax in a statement that did not parse. Empty if none is known."""
    outline = _outline(sql)
    return _advice([hint for hint in HINTS if hint.syntax and re.search(hint.syntax, outline)], dialect)


def for_keyword(name: str, sql: str, dialect: Dialect) -> str:
    """What to write if the engine took a keyword for a column, like `day` in DATEDIFF(day, a, b). Empty if unknown."""
    if not re.fullmatch(f"{_UNIT}|interval|date|timestamp|sysdate|int|float|decimal|varchar", fold_name(name)):
        return ""
    outline = _outline(sql)

    def holds_it(hint: Hint) -> bool:
        return any(fold_name(name) in match[0].split() for match in re.finditer(hint.syntax, outline))

    return _advice(list(filter(holds_it, HINTS)), dialect)


def _outline(sql: str) -> str:
    """The tokens in lower case, each followed by a space. Every string is `''`, and every quoted name `_`."""
    blanks = {"'": "''", '"': "_", "`": "_", "[": "_"}
    return "".join(f"{blanks.get(token[0]) or fold_name(token)} " for token in tokens(sql))


def _advice(hints: list[Hint], dialect: Dialect) -> str:
    remedies = dict.fromkeys(filter(None, (hint.remedy(dialect) for hint in hints)))
    advice = " ".join(list(remedies)[:_MOST_HINTS])
    return (
        f"{advice} Read each date by its column's recommended_cast." if re.search(r"TRY_DATE\(\w\)", advice) else advice
    )
