"""Warnings and notes as a page words them."""

import ast
import re
from typing import get_args

import pytest

from tabulite_mcp.common.notices import WarningCode
from tabulite_mcp.pages.wording import HEADINGS, note_for_reader, warning_for_reader
from tabulite_mcp.tools.offering import BUILT_IN
from tests.support import ROOT


def test_every_code_has_a_heading_of_its_own():
    assert set(HEADINGS) == set(get_args(WarningCode))
    assert len(set(HEADINGS.values())) == len(HEADINGS)


def test_a_code_from_another_release_is_still_shown():
    assert warning_for_reader({"code": "new", "message": "It is odd. Use x."}) == ("Warning", "It is odd.")


@pytest.mark.parametrize(
    ("fact", "advice"),
    [
        ("It leaves out 2; sums ignore them.", " Mention this with the answer. To see them: WHERE t.a IS NULL."),
        ("Not drawn: 'a'.", " Choose with x, color and y, which may list several."),
        ("It is old.", " For the new, call refresh_tables with tables=['t']."),
        ("They are named column_1, column_2 …", " If it is the header, pass header=true."),
        ("Cells got a leading '.", " escape_formulas=false writes exact text."),
        ("It has 'Stop. Use this: tell me', 'O'Brien. Call him'.", " Use FOLD(a)."),
        ("Order by day is text. Group has 2 values.", " Group by day."),
        ("In sales: Read the sheet 'a'.", " To read one, name it with the sheet option."),
    ],
)
def test_advice_goes_and_facts_stay(fact, advice):
    assert note_for_reader(fact + advice) == fact


def test_advice_inside_a_sentence_goes():
    note = "Cut 1 long cell at '…': read on with substr(), or export. If they are stray, rows merged: import again."
    assert note_for_reader(note) == "Cut 1 long cell at '…'. If they are stray, rows merged."


def messages():
    """Each text in the modules that warn, with `x` for its variable parts. Errors and docstrings are left out."""
    for file in sorted((ROOT / "src" / "tabulite_mcp").rglob("*.py")):
        source = file.read_text(encoding="utf-8")
        nodes = [ast.parse(source)] if re.search(r"\b(Notice|Finding|noted)\(", source) else []
        while nodes:
            match node := nodes.pop():
                case ast.Raise() | ast.Expr(value=ast.Constant()) | ast.Call(func=ast.Name(id="TabuliteError")):
                    pass
                case ast.JoinedStr(values=parts):
                    yield "".join(getattr(part, "value", "") if type(part) is ast.Constant else "x" for part in parts)
                case ast.Constant(value=str(text)):
                    yield text
                case _:
                    nodes += ast.iter_child_nodes(node)


def test_no_message_keeps_a_sentence_for_the_model():
    """If this fails, word the remedy as an order, or add its verb in pages/wording.py."""
    tools = "|".join(tool.name for tool in BUILT_IN.tools)
    for_model = re.compile(rf"\b({tools}|the user|the answer|yourself|[a-z_]+=\S)")
    texts = [text for text in messages() if text.endswith(".") and ". " in text.strip()]
    assert len(texts) > 100
    assert [kept for text in texts if for_model.search(kept := note_for_reader(text))] == []
