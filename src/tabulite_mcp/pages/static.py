"""The parts of a page that has no script and loads nothing. Each takes plain text, and returns HTML."""

import base64
from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt

from tabulite_mcp.pages.cells import is_numeric, rounding, visible
from tabulite_mcp.pages.wording import warning_for_reader

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_BELOW_THE_PAGES_OWN = {"h1": "h3", "h2": "h3"}


def head(title: str, *more_styles: str) -> str:
    """All that comes before a page's content. The caller ends the page with `</html>`."""
    sheets = (files(__package__).joinpath(name) for name in ("static.css", *more_styles))
    style = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<style>\n{style}</style>\n{tag('title', title)}"
    )


def tag(name: str, text: object, kind: str = "") -> str:
    """An element of the class `kind`, with its text escaped. Text from users, models and servers goes through here."""
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(visible(text))}</{name}>"


def table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], shown: Mapping[int, Callable[[Any], str]] | None = None
) -> str:
    """`shown` maps a column's index to the function that words its cells, NULL aside. Other columns are rounded."""
    indexes = range(len(columns))
    texts = [(shown or {}).get(index) or rounding([row[index] for row in rows]) for index in indexes]
    kinds = ["number" if is_numeric(rows, index) else "" for index in indexes]

    def cell(value: Any, text: Callable[[Any], str], kind: str) -> str:
        return tag("td", None, f"{kind} null".strip()) if value is None else tag("td", text(value), kind)

    header = "".join(tag("th", name, kind) for name, kind in zip(columns, kinds, strict=True))
    body = "".join(f"<tr>{''.join(map(cell, row, texts, kinds))}</tr>\n" for row in rows)
    return f'<div class="rows"><table><thead><tr>{header}</tr></thead>\n<tbody>{body}</tbody></table></div>'


def warning(notice: Mapping[str, Any]) -> str:
    heading, message = warning_for_reader(notice)
    return f'<p class="warning">{tag("strong", f"{heading}.")} {escape(visible(message))}</p>'


def picture(png: bytes, description: str) -> str:
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}"></p>'


def markdown(text: str, kind: str = "") -> str:
    """A model's Markdown. HTML, images and links stay text, since a cell may have told the model to write one."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.disable(["image", "link", "autolink", "reference"])
    tokens = parser.parse(visible(text.replace("\r\n", "\n").expandtabs(4)))
    for token in tokens:
        token.tag = _BELOW_THE_PAGES_OWN.get(token.tag, token.tag)
        if token.type == "list_item_open":
            token.attrSet("dir", "auto")  # So that its bullet is on the side where its text starts.
    return f'<div class="{f"prose {kind}".strip()}">{parser.renderer.render(tokens, parser.options, {})}</div>'
