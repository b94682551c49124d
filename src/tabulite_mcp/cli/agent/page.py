"""A run as one HTML page that has no script and loads nothing."""

import json
from itertools import groupby

from tabulite_mcp.cli.agent import wording
from tabulite_mcp.cli.agent.planner import Outcome, Run, Summary
from tabulite_mcp.pages.static import head, markdown, picture, table, tag, warning
from tabulite_mcp.pages.wording import lacks_rows, note_for_reader


def _answer(summary: Summary) -> str:
    if not summary.is_answer:
        return tag("p", f"No answer: {summary.text}", "no-answer")
    if summary.is_markdown:
        return markdown(summary.text, "answer")
    parts = []
    for is_list, lines in groupby(summary.text.split("\n"), lambda line: wording.listed_figure(line) is not None):
        if is_list:
            figures = filter(None, map(wording.listed_figure, lines))
            rows = "".join(f"<tr>{tag('td', label)}{tag('td', figure, 'number')}</tr>" for label, figure in figures)
            parts.append(f"<table>{rows}</table>")
        else:
            parts += (tag("p", line) for line in lines)
    return f'<div class="prose answer">{"".join(parts)}</div>'


def _evidence(outcome: Outcome) -> str:
    document = outcome.document
    parts = [tag("pre", wording.statement(outcome.step)), *map(warning, wording.cautions(outcome))]
    if wording.has_rows(document):
        parts.append(table(document["columns"], document["rows"]))
    if "note" in document and not lacks_rows(document):  # Otherwise it is among the cautions.
        parts.append(tag("p", note_for_reader(document["note"]), "note"))
    return "\n".join(parts)


def _call(outcome: Outcome) -> str:
    gist = tag("summary", wording.gist(outcome), "failed" if outcome.failed else "gist")
    result = tag("pre", json.dumps(outcome.document, indent=2, ensure_ascii=False))
    return f"<li>{tag('code', wording.call_line(outcome.step))}<details>{gist}{result}</details></li>"


def render(run: Run, summary: Summary) -> str:
    parts = [head(run.question), tag("h1", run.question), _answer(summary)]
    if summary.suggestions:
        parts += ["<h2>Try asking</h2><ul>", *(tag("li", question) for question in summary.suggestions), "</ul>"]
    if summary.basis:
        parts += ["<h2>What it rests on</h2>", *map(_evidence, summary.basis)]
    parts += [picture(outcome.png, "A chart of the result") for outcome in run.outcomes if outcome.png]
    parts += ["<h2>Every call</h2><ol>", *map(_call, run.outcomes), "</ol></html>\n"]
    return "\n".join(parts)
