"""The bundled samples, saved again as other programs save them, give the same answers."""

import csv
import re
from datetime import date

import pytest

from tests.support import ROOT
from tests.support.reading import written

SOURCE = ROOT / "source"


def respelled(rows, pattern, spell):
    return [[spell(cell) if re.fullmatch(pattern, cell) else cell for cell in row] for row in rows]


def dates(rows, codes):
    return respelled(rows, r"\d{4}-\d\d-\d\d", lambda cell: date.fromisoformat(cell).strftime(codes))


def amounts(rows, spell):
    return respelled(rows, r"-?\d+\.\d\d", lambda cell: spell(float(cell)))


def german(rows):
    marks = str.maketrans(",.", ".,")
    return amounts(dates(rows, "%d.%m.%Y"), lambda value: f"{value:,.2f} €".translate(marks))


def accounting(rows):
    return amounts(dates(rows, "%m/%d/%y"), lambda value: f" ${value:,.2f} " if value >= 0 else f" $({-value:,.2f})")


def padded(rows, text):
    return [text] + [""] * (len(rows[0]) - 1)


SAVES = {
    "excel_utf8": lambda rows: written(rows).encode("utf-8-sig"),
    "excel_unicode_text": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "excel_german": lambda rows: ("sep=;\r\n" + written(german(rows), delimiter=";")).encode("cp1252"),
    "excel_accounting": lambda rows: written(accounting(rows)),
    "excel_stray_cells": lambda rows: written([*([*row, "", ""] for row in rows), *[padded(rows, "")] * 3]),
    "old_mac": lambda rows: written(dates(rows, "%d-%b-%Y"), lineterminator="\r"),
    "database": lambda rows: written(respelled(rows, "", lambda _: "NULL"), delimiter="|", quoting=csv.QUOTE_ALL),
    "typed": lambda rows: "\n".join(", ".join(f'"{cell}"' if "," in cell else cell for cell in row) for row in rows),
    "report": lambda rows: written([padded(rows, "Export, 2025"), [], *rows, [], padded(rows, "Source: shop")]),
    "commented": lambda rows: "# export\n# shop, all rows\n" + written(rows),
    "headerless": lambda rows: written(rows[1:]),
}


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project()


def answers(project, name, content):
    """The row count, and for each column its count of values and a total by the recommended cast."""
    result = project.load(name, content)
    figures = ["COUNT(*)"]
    for column in result["columns"]:
        value = column["recommended_cast"] or f'length("{column["name"]}")'
        figures += [f"COUNT({value})", f"SUM(julianday({value}))" if "TRY_DATE" in value else f"SUM({value})"]
    return project.rows(f"SELECT {', '.join(figures)} FROM {result['table']}")[0]


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("sample", ["sales", "customers"])
def test_a_resaved_sample_gives_the_same_count_and_totals(project, sample, save):
    original = (SOURCE / f"{sample}.csv").read_text(encoding="utf-8")
    rows = list(csv.reader(original.splitlines()))
    expected = answers(project, f"{sample}.csv", original)
    assert expected[0] == len(rows) - 1
    assert answers(project, f"{sample}_{save}.csv", SAVES[save](rows)) == pytest.approx(expected, rel=1e-12)
