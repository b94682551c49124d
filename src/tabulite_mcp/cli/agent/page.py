"""A run as one HTML page that has no script and loads nothing."""

import json

from tabulite_mcp.cli.agent import wording
from tabulite_mcp.cli.agent.planner import Outcome, Run, Summary
from tabulite_mcp.pages.static import head, picture, table, tag, warning


def _evidence(outcome: Outcome) -> str:
    parts = [tag("pre", wording.statement(outcome.step))]
    parts += map(warning, wording.cautions(outcome))
    if wording.has_rows(outcome.document):
        parts.append(table(outcome.document["columns"], outcome.document["rows"]))
    return "\n".join(parts)


def _call(outcome: Outcome) -> str:
    gist = tag("summary", wording.gist(outcome), "failed" if outcome.failed else "gist")
    result = tag("pre", json.dumps(outcome.document, indent=2, ensure_ascii=False))
    return f"<li>{tag('code', wording.call_line(outcome.step))}<details>{gist}{result}</details></li>"


def render(run: Run, summary: Summary) -> str:
    parts = [head(run.question), tag("h1", run.question)]
    if summary.is_answer:
        parts.append(tag("p", summary.text, "answer"))
    else:
        parts.append(tag("p", f"No answer: {summary.text}", "no-answer"))
    if summary.suggestions:
        parts += ["<h2>Try asking</h2><ul>", *(tag("li", question) for question in summary.suggestions), "</ul>"]
    if summary.basis:
        parts += ["<h2>What it rests on</h2>", *map(_evidence, summary.basis)]
    parts += [picture(outcome.png, "A chart of the result") for outcome in run.outcomes if outcome.png]
    parts += ["<h2>Every call</h2><ol>", *map(_call, run.outcomes), "</ol></html>\n"]
    return "\n".join(parts)
