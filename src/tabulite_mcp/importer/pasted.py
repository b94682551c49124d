"""Pasted text as a source: it is written to a scratch file, which the usual readers then take."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.workspace import scratch
from tabulite_mcp.security import Source
from tabulite_mcp.specs.options import ReadOptions

_LINE_END = re.compile(r"\r\n|\r|\n")
_FENCED = re.compile(r"(`{3,6}|~{3,6})[\w -]*\r?\n(.*\n)[ \t]*\1", re.DOTALL)
_JSON_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*"')
_BAR = re.compile(r"(?<!\\)\|")
_DASHES = re.compile(r":?-+:?")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")


@contextmanager
def pasted_source(text: str, options: ReadOptions, temporary: Path) -> Iterator[tuple[Source, ReadOptions]]:
    """A source without a path that holds `text`, and the options to read it with."""
    if re.sub(r"[-_]", "", (options.encoding or "utf8").lower()) != "utf8":
        raise TabuliteError("invalid_argument", "The option encoding does not apply to text. Leave it out.")
    text = text.removeprefix("\ufeff")
    if fenced := _FENCED.fullmatch(text.strip()):
        text = fenced[2]
    if not text.strip():
        raise TabuliteError("empty_source", "text is blank. Paste the table's rows into it.")
    extension = "csv" if options.delimiter else _extension(text)
    lines = _LINE_END.split(text)
    may_be_markdown = extension == "csv" and (options.delimiter or "|").lower() in ("|", "bar", "pipe")
    if may_be_markdown and (rules := _rules(lines)):
        text = _delimited(lines, rules)
        options = replace(options, delimiter="|", quote='"', escape="")
        if options.header is None and not options.range and any(_cells(lines[min(rules) - 1])):
            options = replace(options, header=True)
    with scratch(temporary) as folder:
        file = folder / f"text.{extension}"
        file.write_bytes(text.encode())
        yield Source("", [(file.name, file)]), replace(options, encoding="utf-8")


def _extension(text: str) -> str:
    """Broken JSON counts as JSON, so that it is refused and not split at its commas."""
    try:
        return "json" if isinstance(json.loads(text, parse_int=str), list | dict) else "csv"
    except RecursionError:
        return "json"
    except json.JSONDecodeError as error:
        if not _JSON_RECORDS.match(text):
            return "json" if re.match(r'\s*\[\s*\[\s*["\d]', text) else "csv"
        return "jsonl" if error.msg == "Extra data" and text.lstrip().startswith("{") else "json"


def _cells(line: str) -> list[str]:
    """The cells of a Markdown row. Bold around a whole cell, as totals have it, is not part of the value."""
    cells = [cell.strip().replace("\\|", "|") for cell in _BAR.split(line.strip().removeprefix("|"))]
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [bold[1] if (bold := _BOLD.fullmatch(cell)) else cell for cell in cells]


def _is_rule(line: str, header: str) -> bool:
    if "|" not in line or "|" not in header:
        return False
    cells = _cells(line)
    is_data = not line.lstrip().startswith("|") and set(cells) == {"-"}  # `-|-`, in text that bars delimit.
    return not is_data and len(cells) == len(_cells(header)) and all(map(_DASHES.fullmatch, cells))


def _rules(lines: list[str]) -> set[int]:
    """The indexes of the lines, such as `|---|--:|`, that lie under the header of a Markdown table."""
    rules: set[int] = set()
    quotes, in_table = 0, False
    for index, line in enumerate(lines[:-1]):
        in_table = in_table and "|" in line
        if not line.lstrip().startswith("|"):
            quotes += line.count('"')
        is_in_quoted_cell = quotes % 2 and not rules  # A cell of a CSV may itself hold a Markdown table.
        if not in_table and not is_in_quoted_cell and _is_rule(lines[index + 1], line):
            rules.add(index + 1)
            in_table = True
    return rules


def _delimited(lines: list[str], rules: set[int]) -> str:
    """Markdown as delimited text. The lines around a table stay, so that the reader reports them."""
    out = io.StringIO()
    rows = (_cells(line) if line.strip() else [] for index, line in enumerate(lines) if index not in rules)
    csv.writer(out, delimiter="|", lineterminator="\n").writerows(rows)
    return out.getvalue().rstrip("\n") + "\n"
