"""Seeded properties of the readers and the profiler."""

import csv
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tabulite_mcp import TabuliteError
from tabulite_mcp.importer import loading
from tests.support.reading import profiled, read, written

PIECES = [*"ab1,;|\t\"'\\# é東\0\x1a\u2028", "\n", "\r\n", "\r", '""', "NULL", "1.5"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
TABLES = st.integers(1, 4).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=6))
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def saved(rows, dialect):
    """`csv` quotes a line break only if it is part of its own line end, so rows are written with both."""
    lines = (written([row], **dialect | {"lineterminator": "\r\n"}).removesuffix("\r\n") for row in rows)
    return "".join(line + dialect["lineterminator"] for line in lines)


@pytest.mark.slow
@given(TABLES, DIALECTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_table_in_any_dialect_is_read_cell_for_cell_without_options(cells, dialect, encoding):
    rows = [[str(7 * number), *row] for number, row in enumerate(cells, 10)] or [["70", "a"]]
    names = ["id", *"wxyz"][: len(rows[0])]
    result = read(saved([names, *rows], dialect).encode(encoding), null_markers=[])
    assert (result.names, result.rows) == (names, [[cell or None for cell in row] for row in rows])


def outcome(content):
    try:
        return read(content, delimiter=",")
    except TabuliteError as error:
        return error.message


RAW_CELLS = st.sampled_from(
    ["1", "x", "", " ", '"q"', '""', '"a,b"', '"a""b"', ' "q"', '"q" ', 'a"b', '"', '"a"b', "é"]
)
RAW_LINES = st.lists(st.sampled_from(["1", "x y"]) | RAW_CELLS, min_size=2, max_size=2).map(",".join)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(RAW_LINES, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]), st.booleans())
@example(['a"b,c"d', '"x"y"z",1'], "\n", True)
@example(['1,a""b', '2,"a" "b"'], "\n", True)
def test_the_fast_and_the_general_reader_agree(lines, ending, is_ended):
    content = ending.join(["a,b", *lines, "5,6"]) + ending * is_ended
    either = outcome(content)
    with mock.patch.object(loading, "plain_account", return_value=None):
        assert either == outcome(content)


def test_a_plain_file_takes_the_fast_reader():
    with mock.patch.object(loading, "read_rows", side_effect=AssertionError):
        assert read('a,b\r\n1,"x,y ""z"""\r\n2,z').rows == [["1", 'x,y "z"'], ["2", "z"]]


SPELLINGS = [
    st.integers(-(2**64), 2**64).map(str),
    st.floats().map(str),
    st.integers(-(10**7), 10**7).map(lambda cents: f"${cents / 100:,.2f}"),
    st.integers(0, 10**7).map(lambda number: f"{number:,}".replace(",", ".")),
    st.dates().map(str),
    st.dates().map(lambda day: f"{day.day}/{day.month}/{day.year:04}"),
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.sampled_from(["yes", "No", "TRUE"]),
]
COLUMNS = st.sampled_from(SPELLINGS).flatmap(lambda values: st.lists(values, min_size=3, max_size=20))


@pytest.mark.slow
@settings(max_examples=40)
@given(COLUMNS, st.lists(st.one_of(*SPELLINGS, st.just("pending")), max_size=2), st.sampled_from(",;"))
def test_each_cast_agrees_with_the_profile(usual, strays, delimiter):
    values = usual + strays
    column = profiled(values, delimiter)
    for cast in column.casts:
        strays_of_the_other_mark = (0, 1) if cast.is_number and cast != column.casts[0] else (0,)
        assert sum(cast.read(value) is None for value in values) - column.unread in strays_of_the_other_mark
    if column.casts and column.casts[0].is_number:
        numbers = [number for number in map(column.casts[0].read, values) if number is not None]
        assert (column.low, column.high) == (min(numbers), max(numbers))
    is_typed = bool(column.casts) and not column.unread and not column.is_code
    assert (column.logical_type != "TEXT") == is_typed
