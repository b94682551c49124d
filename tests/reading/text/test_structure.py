"""Delimiters, quotes, line ends and ragged rows."""

import pytest

from tabulite_mcp.common.limits import MAX_COLUMNS
from tests.support import fails
from tests.support.reading import BODY, HEADER, read

AB = [["a", "b"], ["1", "x"], ["2", "y"]]
CLEAN = {
    "semicolon": ("a;b\n1;x\n2;y\n", AB),
    "tab": ("a\tb\n1\tx\n2\ty\n", AB),
    "bar": ("a|b\n1|x\n2|y\n", AB),
    "sep line": ("sep=^\na^b\n1^x\n2^y\n", AB),
    "windows line ends": ("a,b\r\n1,x\r\n2,y", AB),
    "old mac line ends": ("a,b\r1,x\r2,y\r", AB),
    "mixed line ends": ("a,b\r\n1,x\n2,y\r", AB),
    "doubled line ends": ("a,b\r\r\n1,x\r\r\n2,y\r\r\n", AB),
    "blank rows": ("\n\na,b\n1,x\n  \n,\n2,y\n\n", AB),
    "trailing delimiters": ("a,b,\n1,x,\n2,y,\n", AB),
    "trailing delimiters in rows only": ("a,b\n1,x,\n2,y,\n", AB),
    "trailing delimiter in the header only": ("a,b,\n1,x\n2,y\n", AB),
    "spaces after delimiters": ('a, b\n1, "x"\n2, y\n', AB),
    "spaces before quotes": ('a,b\n1, "x, y"\n2, "z"\n', [["a", "b"], ["1", "x, y"], ["2", "z"]]),
    "single quotes": ("a,b\n'x, y',1\n'z',2\n", [["a", "b"], ["x, y", "1"], ["z", "2"]]),
    "apostrophes": ("a,b\n'tis,1\nO'Neil,2\n", [["a", "b"], ["'tis", "1"], ["O'Neil", "2"]]),
    "inch marks": ('a,b\n1,3" pipe\n2,5" pipe\n', [["a", "b"], ["1", '3" pipe'], ["2", '5" pipe']]),
    "backslash escapes": ('a,b\n1,"5\\" C:\\x"\n', [["a", "b"], ["1", '5" C:\\x']]),
    "backslash before a closing quote": ('a,b\n1,"C:\\"\n', [["a", "b"], ["1", "C:\\"]]),
    "hash values": ("a,b\n#f00,red\n# 1 fan,x\n", [["a", "b"], ["#f00", "red"], ["# 1 fan", "x"]]),
    "decimal commas": ("a, net;b\nLee, A;1,5\nRay, B;2,5\n", [["a, net", "b"], ["Lee, A", "1,5"], ["Ray, B", "2,5"]]),
    "lists in cells": ("a,b\n1,x;y;z\n2,p;q;r\n", [["a", "b"], ["1", "x;y;z"], ["2", "p;q;r"]]),
    "one column of names": ("who\nLee, Ann\nRay, Bob\nCher\n", [["who"], ["Lee, Ann"], ["Ray, Bob"], ["Cher"]]),
    "one column of decimals": ("preis\n3,50\n7\n1,25\n", [["preis"], ["3,50"], ["7"], ["1,25"]]),
    "one column of lists": ("genres\na|b\nc\nd|e|f\n", [["genres"], ["a|b"], ["c"], ["d|e|f"]]),
    "one column with an empty value": ('a\n1\n""\n5\n', [["a"], ["1"], [None], ["5"]]),
    "one quoted column with an apostrophe": ('"a, b"\n"x, y"\n"\'z,"\n', [["a, b"], ["x, y"], ["'z,"]]),
    "one column with an empty formula": ('a\n1\n=""\n5\n', [["a"], ["1"], [None], ["5"]]),
    "header alone": ("a,b\n", [["a", "b"]]),
}


@pytest.mark.parametrize("case", CLEAN)
def test_ordinary_files_are_read_cell_for_cell_without_a_warning(case):
    content, table = CLEAN[case]
    result = read(content)
    assert [result.names, *result.rows] == table
    assert not result.codes


@pytest.mark.parametrize(
    "content",
    [
        "  x    y\n  1  2.5\n 14 -5.5\n",
        "who day n\nAnn 2025-01-31 4\nBob 2025-02-01 7\n",
        "year n\n2020 100\n2021 150\n",
        "x y z\n1 2,5 3\n4 5,5 6\n7 8,25 9\n",
    ],
)
def test_spaces_part_columns_of_values(content):
    result = read(content)
    assert ([result.names, *result.rows], result.codes) == ([line.split() for line in content.splitlines()], set())


@pytest.mark.parametrize(
    "content",
    [
        "who age\nAnn 34\nBob 27\nCy 51\n",
        "who town land\nAnn Oslo Norway\nBob Rome Italy\n",
        "who       town\nAnn Lee   Oslo\nBob       New York\n",
        "who town n\nAnn Oslo 4\nBob Rome 5\nCy New York 6\nDi Bonn 7\nEd Bern 8\n",
    ],
)
def test_spaces_that_may_part_columns_are_reported(content):
    result = read(content)
    assert (len(result.names), result.codes) == (1, {"one_column"})
    assert len(read(content, delimiter="space").names) > 1
    assert not read(content, delimiter=",").codes


def test_the_remedy_for_aligned_columns_takes_a_run_of_spaces_as_one():
    result = read("who   town\nAnna  Oslo\nBo    Rome\n", delimiter="space")
    assert (result.names, result.rows) == (["who", "town"], [["Anna", "Oslo"], ["Bo", "Rome"]])
    assert read("a b c\n1  3\n", delimiter=" ").rows == [["1", None, "3"]]


@pytest.mark.parametrize(
    "content",
    [
        "full name\nAnn Lee\nBob Ray\n",
        "product name\nWidget 1\nWidget 2\nGadget 3\n",
        "phone number\n0171 555123\n030 4411\n",
        "created at\n2025-01-31 10:00\n2025-02-01 11:30\n",
        "net amount\n1 200\n13 450\n",
        "net weight\n12 kg\n7 kg\n",
        '"full name"\n"Ann Lee"\n"Bob Ray"\n',
    ],
)
def test_spaces_inside_the_values_of_one_column_are_quiet(content):
    result = read(content)
    assert (len(result.names), result.codes) == (1, set())


def test_row_names_from_r_do_not_shift_the_header():
    result = read('"mpg"\t"cyl"\n"Mazda"\t21\t6\n"Fiat"\t32.4\t4\n')
    assert result.names == ["column_1", "mpg", "cyl"]
    assert result.codes == {"renamed_columns"}


def test_ragged_rows_keep_every_cell_and_name_their_lines():
    result = read('a,b,c\n1,"two\nlines",3\n4,5\n\n6,7,8,9\n1,2,3\n')
    assert result.rows[1:3] == [["4", "5", None, None], ["6", "7", "8", "9"]]
    assert result.codes == {"ragged_rows!"}
    assert "1 row had too few cells (line 4)" in result.text
    assert "1 row had extra cells (line 6)" in result.text


def test_rows_may_grow_wider_late_in_a_long_file():
    result = read(HEADER + BODY * 3000 + "Flo,2025-02-01,1,late\n" + BODY)
    assert result.rows[15_000] == ["Flo", "2025-02-01", "1", "late"]
    assert "line 15002" in result.text


@pytest.mark.parametrize("fault", ['"Big" Al,2025-01-01,5\n', '"Al,2025-01-01,5\n'])
def test_broken_quoting_names_its_line_and_the_options(fault):
    content = HEADER + BODY * 200 + '"two\nlines",2025-01-01,5\n' + fault + BODY
    with fails("bad_quoting", "line 1004", "quote=", "escape="):
        read(content)
    assert read(content, quote="").rows[1002][0] == fault.partition(",")[0]


def test_stray_quotes_that_merge_rows_are_reported():
    assert "merged_rows!" in read('id,size,n\n1,",5\n2,6,6\n3,",7\n4,8,9\n').codes


@pytest.mark.parametrize("cell", ["x" * 3_000_000, 'a,"b"\n' * 500_000], ids=["plain", "quoted"])
@pytest.mark.slow
def test_a_cell_of_megabytes(cell):
    quoted = cell.replace('"', '""')
    assert read(f'id,text\n1,"{quoted}"\n2,short\n', profile=True).rows == [["1", cell], ["2", "short"]]


@pytest.mark.slow
def test_wide_files_are_read_up_to_the_limit():
    def table(width):
        return "".join(",".join(f"{start}{n}" for n in range(width)) + "\n" for start in ("c", "", "7"))

    assert read(table(1500)).rows[1][1499] == "71499"
    with fails("limit_exceeded", str(MAX_COLUMNS)):
        read(table(MAX_COLUMNS + 1))


def test_blank_and_repeated_names_are_renamed():
    result = read(" amount ,,Amount,amount_2\n1,2,3,4\n")
    assert result.names == ["amount", "column_2", "Amount_3", "amount_2"]
    assert result.codes == {"renamed_columns"}


@pytest.mark.parametrize("options", [{"delimiter": ""}, {"delimiter": "ab"}, {"delimiter": '"'}, {"quote": "\n"}])
def test_impossible_dialects_are_refused(options):
    with fails("invalid_argument", "single characters"):
        read("a,b\n1,2\n", **options)


@pytest.mark.parametrize("content", ["", "\ufeff", "\n \n", ",,\n"])
def test_a_file_without_rows_is_refused(content):
    with fails("empty_source"):
        read(content)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_long_runs_of_blank_lines_are_counted_and_keep_line_numbers_right(end):
    gap = end * 200_000
    result = read(
        f"Sales report{end}{gap}" + (HEADER + BODY).replace("\n", end) + f"{gap}Flo Ng,2025-01-26,1.50,x{end}"
    )
    assert (result.receipt["data"], result.receipt["blank"]) == (6, 400_000)
    assert "starts at line 200002." in result.text
    assert "400008" in result.text  # The long row.
