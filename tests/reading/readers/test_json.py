"""JSON and JSON Lines, read in this process."""

import json

import pytest

from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.readers import json_stream
from tabulite_mcp.specs.options import ReadOptions
from tests.support import codes, fails


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.json", **options):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(name, file, ReadOptions(**options), tmp_path) as opened:
            records = opened.table
            rows = [row + [None] * len(records.names) for row in list(records.rows)]
            return [[row[index] for index in records.kept()] for row in [records.names, *rows]]

    return read


@pytest.mark.parametrize("block", [1, 2, 7, 1000])
def test_values_keep_their_text_wherever_a_block_ends(read, monkeypatch, block):
    monkeypatch.setattr(json_stream, "_BLOCK_CHARS", block)
    inner = '[1.10,-0,{"k":1E+2,"k":"é\\n"},null,true,[]]'
    content = (
        f'{{"n": 1.5e10, "rows": [{{"a": 1.10, "b": {{"c": 1e400, "d": {inner}}}}}, {{"a": {"9" * 5000}, "e": {{}}}}]}}'
    )
    assert read(content) == [
        ["a", "b.c", "b.d", "e"],
        ["1.10", "1e400", inner, None],
        ["9" * 5000, None, None, "{}"],
    ]


def test_a_null_parent_makes_no_column(read):
    assert read('{"a": null, "z": null}\n{"a": {"b": false}}') == [["z", "a.b"], [None, None], [None, "false"]]
    assert read('{"a": 1}\n{"a": {"b": 2}}') == [["a", "a.b"], ["1", None], [None, "2"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_encodings(read, encoding):
    assert read('{"a": "é"}\r\n\r\n{"a": "ü"}\r\n'.encode(encoding), "data.ndjson") == [["a"], ["é"], ["ü"]]


def test_several_arrays_need_a_choice(read):
    content = json.dumps({"tags": [1], "users": [{"a": 1}], "data": {"orders": [{"b": 2}]}})
    with fails("invalid_argument", "'users', 'data.orders'"):
        read(content)
    assert read(content, sheet="data.orders") == [["b"], ["2"]]
    assert read('{"a": 1, "tags": [1]}') == [["a", "tags"], ["1", "[1]"]]


@pytest.mark.parametrize(
    ("content", "code", "phrase"),
    [
        ('{"a": 1}\n{"a": 2,}\n{"a": 3}', "source_unreadable", "line 2"),
        ('[{"a": 1},\n{"a": 2}', "source_unreadable", "line 2"),
        ('[{"a": 1} {"a": 2}]', "source_unreadable", "Expecting ','"),
        ('[{"a": 1},]', "source_unreadable", "Expecting value"),
        ('{"rows": [{"a": 1}], "n": ', "source_unreadable", "Expecting value"),
        ('[{"a": 1}, 2]', "unsupported_format", "Record 2"),
        ("[]", "empty_source", "no rows"),
        (b'[{"a": "\xe9"}]', "bad_encoding", "encoding"),
        ("[" + '{"a":' * 101 + "1" + "}" * 101 + "]", "limit_exceeded", "100 levels"),
        ('[{"a":' + "[" * 101 + "]" * 101 + "}]", "limit_exceeded", "100 levels"),
        ("[" * 100_000, "limit_exceeded", "100 levels"),
        (json.dumps([{str(key): 1} for key in range(2001)]), "limit_exceeded", "2000 different keys"),
    ],
    ids=range(12),
)
def test_bad_json_is_refused(read, content, code, phrase):
    with fails(code, phrase):
        read(content)


def test_a_value_past_the_row_limit_is_refused(read):
    with fails("limit_exceeded", "32 MB"):
        read('[{"a": "' + "x" * (33 << 20))


def test_late_and_colliding_keys_reach_the_table(project):
    last = r'{"a.b": 1, "a": {"b": 2}, "N": 3, "late": 4, "late": 5, "\ud83d": "x\ud83d\n"}'
    result = project.load("late.jsonl", '{"n": 0}\n' * 30_000 + last)
    names = [column["name"] for column in result["columns"]]
    assert (names, codes(result)) == (["n", "a.b", "a.b_2", "N_2", "late", "late_2", r"\ud83d"], {"renamed_columns"})
    assert project.rows("SELECT * FROM late WHERE n IS NULL") == [[None, "1", "2", "3", "4", "5", "x\\ud83d\n"]]
    wrapped = project.load("page.json", '{"next": "p2", "items": [{"a": null}, {"a": {"b": 1}}]}')
    assert (wrapped["sheet"], codes(wrapped), wrapped["delimiter"]) == ("items", {"title_rows"}, None)
    assert project.rows("SELECT * FROM page") == [[None], ["1"]]
