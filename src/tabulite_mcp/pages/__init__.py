"""Pages that show a result: inside a client that renders MCP Apps, or saved as a file. None fetches anything."""

import html
from importlib.resources import files
from typing import Literal

from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.pages.view import VIEW_KEY, for_view

View = Literal["grid", "chart"]
SPEC_KEY = "tabulite/chart"  # Where a result's `_meta` holds its Vega-Lite specification.

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def view_uri(view: View) -> str:
    return f"ui://tabulite/{view}"


def grid_view() -> str:
    return _page("Tabulite", _source("page.css"), _source("result.js", "grid.js", "host.js"))


def chart_view(libraries: str) -> str:
    """`libraries` is the source of Vega, Vega-Lite and Vega-Embed."""
    script = _source("result.js", "chart-gestures.js", "chart.js", "host.js")
    return _page("Tabulite", _source("page.css", "chart.css"), libraries, script)


def chart_page(libraries: str, spec: Document, summary: Document) -> str:
    meta = {SPEC_KEY: spec, VIEW_KEY: for_view(summary)}
    result = {"content": [{"type": "text", "text": dumps(summary)}], "_meta": meta}
    # Encoded twice, to make a string literal for JSON.parse. "<" is escaped so that the data cannot end the script.
    data = dumps(dumps(result)).replace("<", "\\u003c")
    script = _source("result.js", "chart-gestures.js", "chart.js") + f"show(JSON.parse({data}));"
    return _page(spec["title"]["text"], _source("page.css", "chart.css"), libraries, script)


def _source(*names: str) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text(encoding="utf-8") for name in names)


def _page(title: str, style: str, *scripts: str) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(title)}</title>\n<style>\n{style}</style>\n<main></main>\n"
        + "".join(f'<script type="module">\n{script}\n</script>\n' for script in scripts)
        + "</html>\n"
    )
