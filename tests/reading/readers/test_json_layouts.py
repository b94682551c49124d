"""JSON whose rows are not an array of objects, read in this process."""

import json

import pytest

from tabulite_mcp.reading.readers import json_layouts, json_outline
from tabulite_mcp.reading.readers.json_rows import open_json
from tests.support import fails

NAMES = ["tree", "height"]
ROWS = [["oak", 21], ["ash", 17], ["yew", None]]
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FIELDS = [{"name": name, "type": "any"} for name in NAMES]
COLUMNS = {"tree": ["oak", "ash", "yew"], "height": [21, 17, None]}
TREES = [NAMES, ["oak", "21"], ["ash", "17"], ["yew", None]]


def by_label(*labels):
    return {name: dict(zip(labels, cells, strict=True)) for name, cells in COLUMNS.items()}


def labelled(name, *labels):
    return [[label, *row] for label, row in zip([name, *labels], TREES, strict=True)]


@pytest.fixture
def read(tmp_path):
    def read(content, label="json", sheet=None, header=None):
        """The table with its header, and the codes of its warnings."""
        file = tmp_path / "data"
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        with open_json(file, label, None, sheet, header, lambda: tmp_path) as opened:
            records = opened.table
            rows = [[*row, *[None] * len(records.names)] for row in list(records.rows)]
            table = [[row[index] for index in records.kept()] for row in [records.names, *rows]]
            return table, [warning["code"] for warning in records.warnings]

    return read


@pytest.mark.parametrize(
    "content",
    [
        COLUMNS,
        {"trees": COLUMNS},
        by_label("0", "1", "2"),
        [NAMES, *ROWS],
        {"trees": [NAMES, *ROWS]},
        "\n".join(map(json.dumps, [NAMES, *ROWS])),
        {"columns": NAMES, "index": [0, 1, 2], "data": ROWS},
        {"rows": ROWS, "fields": FIELDS},
        {"header": NAMES, "trees": ROWS},
        {"schema": {"fields": FIELDS, "primaryKey": ["tree"], "pandas_version": "1.4.0"}, "data": OBJECTS},
        {"result": {"fields": [{"id": name} for name in NAMES], "records": OBJECTS}},
        {"meta": {"view": {"id": "x", "columns": FIELDS, "grants": [{"type": "viewer"}]}}, "data": ROWS},
        {"manifest": {"schema": {"columns": FIELDS}}, "result": {"data_array": ROWS}},
    ],
)
def test_each_layout_gives_the_same_table(read, content):
    assert read(content) == (TREES, [])


@pytest.mark.parametrize(
    "content",
    [
        {"range": "A1:B4", "values": [NAMES, *ROWS]},
        {"meta": FIELDS, "data": ROWS, "rows": 3},
        {"status": "ok", "data": COLUMNS},
    ],
)
def test_keys_beside_the_table_are_named(read, content):
    assert read(content) == (TREES, ["title_rows"])


@pytest.mark.parametrize("labels", [("u1", "u2", "u3"), ("7", "3", "12"), ("north", "south", "east")])
def test_keys_and_labels_become_a_column(read, labels):
    keyed = dict(zip(labels, OBJECTS, strict=True))
    assert read(keyed) == read({"trees": keyed}) == (labelled("key", *labels), [])
    assert read(by_label(*labels)) == (labelled("index", *labels), [])
    assert read({"columns": NAMES, "index": labels, "data": ROWS}) == (labelled("index", *labels), [])


@pytest.mark.parametrize(("names", "labels"), [("ab", "xyz"), ("abc", "klmnopqrstuv")])
def test_a_tall_table_of_numbers_is_read_by_column(read, names, labels):
    table, warnings = read({name: dict.fromkeys(labels, 1) for name in names})
    assert (table[0], len(table) - 1, warnings) == (["index", *names], len(labels), [])


def test_keyed_records_keep_their_own_key_and_arrays(read):
    content = {"u1": {"key": "a", "pets": [{"n": 1}]}, "u2": {"key": "b", "pets": []}, "u3": None}
    rows = [["_key", "key", "pets"], ["u1", "a", '[{"n":1}]'], ["u2", "b", "[]"], ["u3", None, None]]
    assert read(content) == (rows, [])
    assert read(content, sheet="u1.pets")[0] == [["n"], ["1"]]
    counted = dict(zip("123", OBJECTS, strict=True)) | {"count": 3}
    assert read(counted) == (labelled("key", *"123"), ["title_rows"])


def test_values_keyed_by_date(read):
    days = {f"2025-01-0{day}": day for day in (1, 2, 3)}
    assert read(days) == ([["key", "value"], *([key, str(day)] for key, day in days.items())], [])


@pytest.mark.parametrize(
    "content",
    [
        {"q1": 5, "q2": 4, "q3": 1},
        {"id": 7, "tags": ["a", "b", "c"]},
        {"id": 7, "tags": ["a", "b"], "scores": [1, 2]},
        {"id": 7, "size": {"w": [1, 2], "h": [3, 4]}},
        {"billing": {"city": "Oslo", "zip": 1}, "shipping": {"city": "Rome", "zip": 2}},
        {"address1": {"city": "Oslo"}, "address2": {"city": "Rome"}},
        {"server": {"port": 1}, "log": {"level": "info"}, "cache": {"size": 2}},
        {"type": "Line", "coordinates": [[1, 2], [3, 4]]},
        {"name": "x", "data": []},
        {"user": {"name": "Ada"}},
    ],
)
def test_a_plain_record_stays_one_row(read, content):
    table, warnings = read(content)
    assert (len(table), warnings) == (2, [])
    assert table == read(content, "jsonl")[0]


def test_a_record_that_may_hold_a_table_says_how_to_read_it(read):
    content = {"site": "wood", **COLUMNS}
    table, warnings = read(content)
    assert (len(table), warnings) == (2, ["other_tables"])
    assert read(content, sheet="tree") == (TREES, ["title_rows"])
    assert read(content, "jsonl") == (table, [])
    assert read({"a": [1, 2, 3], "b": [1, 2]})[1] == ["other_tables"]


def test_an_array_of_objects_is_not_displaced(read):
    lookup = {f"k{number}": {"n": number} for number in range(20)}
    assert read({"trees": OBJECTS, "lookup": lookup, "box": [[1, 2], [3, 4]]}) == (TREES, ["title_rows"])
    with fails("invalid_argument", "'fields', 'trees'"):
        read({"fields": [{"name": "North field"}], "trees": OBJECTS})


def test_each_table_takes_its_own_fields(read):
    content = {"a": {"columns": ["x", "y"], "rows": [[1, 2]]}, "b": {"columns": NAMES, "rows": ROWS}}
    with fails("invalid_argument", "'a.rows', 'b.rows'"):
        read(content)
    assert read(content, sheet="b.rows")[0] == TREES
    assert read({"columns": NAMES, "data": []}) == ([NAMES], [])


def test_rows_without_a_header(read):
    table = [["column_1", "column_2"], *TREES[1:]]
    assert read(ROWS) == (table, ["no_header"])
    assert read(ROWS, header=False) == (table, [])
    assert read(ROWS, header=True) == (TREES[1:], [])
    with fails("invalid_argument", "header"):
        read(COLUMNS, header=False)


def test_uneven_rows(read):
    table = [["a", "b", "column_3"], ["1", None, None], ["1", "[2]", "true"]]
    assert read({"columns": ["a", "b"], "data": [[1], [1, [2], True]]}) == (table, ["ragged_rows"])
    with fails("unsupported_format", "Record 3"):
        read([NAMES, ROWS[0], OBJECTS[1]])
    with fails("unsupported_format", "Record 1"):
        read([1, 2, 3])
    with fails("limit_exceeded", "2000 columns"):
        read([[1] * 2001])


def test_tables_larger_than_what_is_held(read, monkeypatch):
    monkeypatch.setattr(json_layouts, "_HELD_CHARS", 500)
    monkeypatch.setattr(json_outline, "_MAX_PARTS", 100)
    rows = [[f"k{number}", f"{number}.10", f"t{number}"] for number in range(2100)]
    columns = {name: {row[0]: row[place] for row in rows} for place, name in ((1, "n"), (2, "t"))}
    assert read(columns) == ([["index", "n", "t"], *rows], [])
    assert read({key: {"n": n, "t": t} for key, n, t in rows}) == ([["key", "n", "t"], *rows], [])


def test_objects_that_each_hold_a_table_are_not_rows(read):
    with fails("invalid_argument", "'2023.rows', '2024.rows'"):
        read({year: {"rows": OBJECTS} for year in ("2023", "2024")})
    with fails("invalid_argument", "'a.rows', 'b.rows', 'c.rows'"):
        read({name: {"columns": NAMES, "rows": ROWS} for name in "abc"})
    users = {"users": {f"u{number}": {"n": number, "trees": OBJECTS} for number in range(3)}}
    assert [row[0] for row in read(users)[0]] == ["key", "u0", "u1", "u2"]
