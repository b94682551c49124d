"""find_values: the columns, of any table, in which a text appears."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_FIND_SECONDS
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.specs.requests import FindValues
from tabulite_mcp.worker.staleness import Staleness

_EXAMPLES, _EXAMPLE_CHARS = 3, 100
_LISTED_TABLES = 50
# Letters whose accent is no separate mark in Unicode, and the Greek letter that has a second lower case.
_SPELLED = {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "ς": "\u03c3"}
_SPELLED |= {"\u2019": "'", "\u2013": "-"}  # The apostrophe and the dash that word processors put in.
_SPACES = r"[\s\p{Z}]"
_IN_PLAIN_FIGURES = re.compile(r"[-+.,:0-9etzucgm ]+")  # All that a number or an ISO date with a zone can hold.


def find_values(session: Session, request: FindValues) -> Result:
    listing = session.listing
    if request.tables is None:
        tables = [table for name in listing.entries if (table := session.find(name))]
        own = [name for key, name in listing.names.items() if key not in listing.entries]
    else:
        tables, own = list({table.name: table for table in map(session.require_imported, request.tables)}.values()), []
    ((folded,),) = session.fetch([], f"SELECT {_folded(literal(request.text), None)}")
    if not (wanted := " ".join(folded.split())):
        raise TabuliteError("invalid_argument", "text is empty. Give the word or value to look for.")

    matches: list[Document] = []
    tables.sort(key=lambda table: table.entry.row_count * len(table.columns))  # A huge one must not use up the time.
    searched = 0
    try:
        with session.allowing(min(MAX_FIND_SECONDS, session.deadline.remaining * 0.7)):
            for table in tables:
                matches.extend(_in_table(session, table, wanted, request.match))
                searched += 1
    except TabuliteError as error:
        if error.code != "timeout":
            raise
    # A table's doubts matter where something was found, and where newer rows might hold the text.
    staleness, found_in = Staleness(session), {match["table"] for match in matches}
    session.will_read([table.name for table in tables if table.name in found_in or staleness.cause(table)])

    late = [table.name for table in tables[searched:]]
    fields: Document = {"tables_searched": searched}
    fields |= {"not_searched": (late + own)[:_LISTED_TABLES]} if late or own else {}
    hint = "" if request.match == "similar" else " Try match='similar' for misspellings."
    result = Result(fields, _gaps(late, own))
    result.add_list(sorted(matches, key=lambda match: -match["rows"]), lambda shown: {"matches": shown})
    servers = "Tables on a server are not searched: use query_sql with connection."
    elsewhere = servers if session.config.connections and request.tables is None else None
    return result.add(noted(None if matches else f"No cell of the tables searched has it.{hint}", elsewhere))


def _gaps(late: list[str], own: list[str]) -> Iterator[Notice]:
    if late:
        message = f"There was no time to finish {examples(late, 10)}. Call again with fewer tables."
        yield Notice(code="unchecked", message=message)
    if own:
        message = f"Not searched, being edited or not made by Tabulite: {examples(own, 10)}. Use query_sql on those."
        yield Notice(code="unchecked", message=message)


def _in_table(session: Session, table: Table, wanted: str, match: str) -> Iterator[Document]:
    for column in table.columns:
        if not _may_hold(column, wanted):
            continue
        key = "lower(v)" if column.ascii else _folded("v", None if match == "similar" else wanted)
        of_rows, of_values = _conditions(key, wanted, match)
        counts = (
            f"SELECT v, count(*) AS n FROM (SELECT {column.text_field} AS v FROM {relation(table)}) "
            f"WHERE {of_rows} GROUP BY v"
        )
        # HAVING on an aggregate keeps the costly test from being moved down to the rows.
        sql = (
            f"SELECT sum(n), count(*), arg_min(v, (-n, v), {_EXAMPLES}) "
            f"FROM ({counts} HAVING CASE WHEN n > 0 THEN {of_values} END)"
        )
        ((rows, distinct, commonest),) = session.fetch([table], sql)
        if rows:
            found = {"table": table.name, "column": column.name, "rows": rows, "distinct": distinct}
            yield found | {"examples": [_excerpt(value, wanted) for value in commonest]}


def _may_hold(column: Column, wanted: str) -> bool:
    """False where the profile shows that the text cannot be there, as with a name among numbers."""
    cast = column.recommended
    is_figures = cast and cast.format is None and cast.type != "BOOLEAN" and not column.unread
    return bool(column.values) and not (is_figures and not _IN_PLAIN_FIGURES.fullmatch(wanted))


def _folded(operand: str, wanted: str | None) -> str:
    """SQL for the text without case or accents. Given `wanted`, it leaves out the steps that cannot matter to it."""
    sql = f"lower(strip_accents({operand}))"
    for letter, plain in _SPELLED.items():
        if wanted is None or not set(plain).isdisjoint(wanted):
            sql = f"replace({sql}, {literal(letter)}, {literal(plain)})"
    return sql


def _conditions(key: str, wanted: str, match: str) -> tuple[str, str]:
    """A quick test that every matching row passes, and the full test, for each distinct value that is left."""
    words = wanted.split()
    pattern = f"{_SPACES}+".join(f"' || regexp_escape({literal(word)}) || '" for word in words)
    has_words = f"contains({key}, {literal(max(words, key=len))})"
    if match == "whole":
        return has_words, f"regexp_full_match({key}, '{_SPACES}*{pattern}{_SPACES}*')"
    contains = f"regexp_matches({key}, '{pattern}')"
    letters = "".join(re.findall(r"[^\W_]", wanted))
    if match == "contains" or len(letters) < 4:
        return has_words, contains
    slips = 1 if len(letters) < 8 else 2
    pieces = " OR ".join(f"contains({key}, {literal(piece)})" for piece in _pieces(wanted, slips))
    return f"({pieces})", f"{contains} OR {_is_near(key, letters, len(words), slips)}"


def _pieces(wanted: str, slips: int) -> list[str]:
    """Parts of the text, of which one survives so many slips. A swap of two letters may fall across two parts."""
    ends = [len(wanted) * part // (slips + 1) for part in range(slips + 2)]
    pieces = [wanted[start:end] for start, end in pairwise(ends)]
    swapped = [piece[:-1] + following[0] for piece, following in pairwise(pieces)]
    return sorted({max(piece.split(" "), key=len) for piece in pieces + swapped})


def _is_near(key: str, letters: str, count: int, slips: int) -> str:
    """SQL for whether a run of about `count` words, joined up, is within so many slips of `letters`."""
    runs = ", ".join(f"array_to_string(w[i:i + {more}], '')" for more in range(max(count - 2, 0), count + 1))
    distance = f"damerau_levenshtein(r, {literal(letters)})"
    near = f"CASE WHEN abs(length(r) - {len(letters)}) <= {slips} THEN {distance} <= {slips} END"
    of_words = f"list_transform(flatten(list_transform(range(1, len(w) + 1), lambda i: [{runs}])), lambda r: {near})"
    return rf"list_transform([regexp_extract_all({key}, '[\pL\pN]+')], lambda w: list_bool_or({of_words}))[1]"


def _excerpt(value: str, wanted: str) -> str:
    """A long value is shown from just before the text, where that is easy to find."""
    start = max(value.lower().find(wanted) - _EXAMPLE_CHARS // 4, 0) if len(value) > _EXAMPLE_CHARS else 0
    return "…" * bool(start) + shorten(value[start:], _EXAMPLE_CHARS)
