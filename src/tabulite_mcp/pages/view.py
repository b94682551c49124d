"""What a view needs besides a result's text. It travels in the result's `_meta`, which the model never sees."""

from collections.abc import Sequence
from typing import Any

from tabulite_mcp.common.results import Document
from tabulite_mcp.pages.cells import rounding, visible
from tabulite_mcp.pages.wording import lacks_rows, note_for_reader, warning_for_reader

VIEW_KEY = "tabulite/view"


def for_view(document: Document) -> Document:
    """The result's error, warnings and note as worded for a person, and the text of its rounded cells."""
    if "error" in document:
        return {"error": {"heading": "The call failed", "message": note_for_reader(document["error"]["message"])}}
    shown: Document = {
        "warnings": [warning_for_reader(warning)._asdict() for warning in document.get("warnings", [])],
        "note": note_for_reader(document.get("note", "")),
    }
    if isinstance(rows := document.get("rows"), list):
        shown |= {"lacks_rows": lacks_rows(document), "texts": list(map(_texts, zip(*rows, strict=True)))}
    return shown


def _texts(column: Sequence[Any]) -> list[str | None] | None:
    """None stands for a cell, or a whole column, that is shown as it is."""
    texts = [
        None if text == visible(cell) else text
        for cell, text in zip(column, map(rounding(column), column), strict=True)
    ]
    return texts if any(texts) else None
