"""A run as one HTML page that has no script and loads nothing."""

import base64
import json
from html import escape

from tabulite_mcp.cli import display
from tabulite_mcp.cli.agent import wording
from tabulite_mcp.cli.agent.planner import Outcome, Run, Summary
from tabulite_mcp.common.results import Document

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2127; --faint: #59636e; --line: #d5dae0; --shade: #f4f6f8;
  --good: #0b7a5b; --bad: #b42318; --caution: #9a6700; --caution-shade: #fff7e0 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171b; --ink: #e4e8ec; --faint: #9aa4af; --line: #39414a; --shade: #1e2329;
    --good: #4cc9a0; --bad: #ff8a80; --caution: #e3b341; --caution-shade: #2d2611 } }
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; background: var(--paper); color: var(--ink);
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
h2 { margin-top: 2rem; color: var(--faint); font-size: 1rem }
p, pre, td, summary { white-space: pre-wrap }
pre, code { font: 0.85rem/1.5 ui-monospace, monospace }
pre, .answer, .no-answer, .warning { padding: 0.6rem 0.9rem; border-radius: 4px; background: var(--shade) }
.answer, .no-answer { border-left: 4px solid var(--good); font-size: 1.1rem }
.no-answer { border-color: var(--bad) }
.warning { border-left: 4px solid var(--caution); background: var(--caution-shade) }
.rows { max-height: 24rem; margin: 1rem 0; overflow: auto }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: 0.25rem 0.9rem; border-bottom: 1px solid var(--line); text-align: left }
th { position: sticky; top: 0; background: var(--paper) }
.number { text-align: right }
.null, .gist { color: var(--faint) }
.failed { color: var(--bad) }
li { margin-bottom: 0.6rem }
summary { cursor: pointer; font-size: 0.9rem }
img { max-width: 100%; border-radius: 4px; background: #fff }
</style>
"""


def _tag(name: str, value: object, kind: str = "") -> str:
    """An element with `value` as its escaped text. All text from users, models and servers must go through here."""
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(display.text(value).plain)}</{name}>"


def _table(document: Document) -> str:
    rows = document["rows"]
    kinds = ["number" if display.is_numeric(rows, index) else "" for index in range(len(document["columns"]))]
    lines = ["".join(_tag("th", name, kind) for name, kind in zip(document["columns"], kinds, strict=True))]
    for row in rows:
        cells = zip(row, kinds, strict=True)
        lines.append("".join(_tag("td", cell, f"{kind} null" if cell is None else kind) for cell, kind in cells))
    return '<div class="rows"><table>' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def _evidence(outcome: Outcome) -> str:
    parts = [_tag("pre", wording.statement(outcome.step))]
    parts += [_tag("p", display.warning_line(warning).plain, "warning") for warning in wording.cautions(outcome)]
    if wording.has_rows(outcome.document):
        parts.append(_table(outcome.document))
    return "\n".join(parts)


def _chart(png: bytes) -> str:
    return f'<p><img alt="A chart of the result" src="data:image/png;base64,{base64.b64encode(png).decode()}"></p>'


def _call(outcome: Outcome) -> str:
    gist = _tag("summary", wording.gist(outcome), "failed" if outcome.failed else "gist")
    result = _tag("pre", json.dumps(outcome.document, indent=2, ensure_ascii=False))
    return f"<li>{_tag('code', wording.call_line(outcome.step))}<details>{gist}{result}</details></li>"


def render(run: Run, summary: Summary) -> str:
    parts = [_HEAD, _tag("title", run.question), _tag("h1", run.question)]
    if summary.is_answer:
        parts.append(_tag("p", summary.text, "answer"))
    else:
        parts.append(_tag("p", f"No answer: {summary.text}", "no-answer"))
    if summary.suggestions:
        parts += ["<h2>Try asking</h2><ul>", *(_tag("li", question) for question in summary.suggestions), "</ul>"]
    if summary.basis:
        parts += ["<h2>What it rests on</h2>", *map(_evidence, summary.basis)]
    parts += [_chart(outcome.png) for outcome in run.outcomes if outcome.png]
    parts += ["<h2>Every call</h2><ol>", *map(_call, run.outcomes), "</ol></html>\n"]
    return "\n".join(parts)
