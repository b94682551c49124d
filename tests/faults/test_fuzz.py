"""A short run of benchmarks/fuzz.py, and what its long runs have found."""

import pytest

from tests.support import fails, fuzz
from tests.support.reading import read


@pytest.mark.parametrize(
    ("target", "cases", "usual"),
    [("tables", 200, "exact"), ("layouts", 200, "read"), ("imports", 4, "imported"), ("casts", 60, "agreed"),
     ("gates", 80, "answered"), ("readers", 200, "source_unreadable"), ("files", 12, "imported")],
)  # fmt: skip
@pytest.mark.slow
def test_no_case_breaks_a_promise(target, cases, usual):
    tally, failures = fuzz.run(target, cases, seed=0)
    assert failures == []
    assert tally[usual] > cases // 6


def test_a_nul_among_accents_does_not_make_a_file_utf16():
    result = read('Order date|who\r|é\rx|=\0é\ry|", \0""="\r')
    assert (result.options["encoding"], result.rows[1]) == ("utf-8", ["x", "=\0é"])


def test_one_quoted_column_is_not_split_at_its_commas():
    result = read('"net, EUR"\n"22,68"\n"45,49"\n')
    assert (result.names, result.rows) == (["net, EUR"], [["22,68"], ["45,49"]])


def test_a_row_of_wrapped_blanks_is_a_blank_row():
    wrapped, plain = (read(f"id,n\n1,a\n{gap}\n2,x,y\n3,b\n") for gap in ('=""', ""))
    assert (wrapped.names, wrapped.rows) == (plain.names, plain.rows)
    assert [row[0] for row in wrapped.rows] == ["1", "2", "3"]


def test_bad_arguments_of_our_functions_are_faults_of_the_sql(project):
    for call, phrase in {
        "FOLD(char(55296))": "UTF-8",
        "median(CAST(x'ff' AS TEXT))": "UTF-8",
        "'a' REGEXP '(?a)(?u)'": "Bad REGEXP",
        "'1' REGEXP '[[:digit:]]'": "[:digit:]",
    }.items():
        with fails("sql_error", phrase):
            project.rows(f"SELECT {call}")
