"""The planner that asks a language model."""

import json
import re
from collections.abc import Generator
from typing import Any

from tabulite_mcp.cli.agent import endpoint
from tabulite_mcp.cli.agent.planner import Outcome, Run, Step, Summary
from tabulite_mcp.cli.agent.settings import ModelSettings
from tabulite_mcp.cli.agent.wording import cautions, has_rows, statement
from tabulite_mcp.common.notices import counted, shorten
from tabulite_mcp.common.results import Document, dumps

_PROMPT = (
    "Answer the user's question about their data with the tools. Profile a table before you query it, and take every "
    "figure from a result. When a call fails or warns, correct it. End with a short answer in plain text, without "
    "Markdown or SQL: your queries are shown beside it. If the data cannot answer the question, say so. The user "
    "cannot reply, and you cannot delete or replace tables."
)
_PREVIEW_TOOLS = ("inspect_source", "sample_table")
# Matches the <think>…</think> reasoning that local servers leave at the start of a reply. The opening tag is
# missing if the chat template supplied it, and the closing tag if the model never got to an answer.
_THOUGHTS = re.compile(
    r"\A(?:(?:(?!<think(?:ing)?>).)*?</think(?:ing)?>)?(?:\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z))*", re.DOTALL
)


class ModelPlanner:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def next_step(self, run: Run) -> Step | None:
        if not run.outcomes:
            self._conversation = self._converse(run)
        try:
            return next(self._conversation)
        except StopIteration as end:
            self._summary: Summary = end.value
            return None

    def summarise(self, run: Run) -> Summary:
        return self._summary

    def _converse(self, run: Run) -> Generator[Step, None, Summary]:
        """Yield each call that the model asks for. On resuming, that call's outcome is `run.outcomes[-1]`."""
        opening = run.question
        if any(tool["name"] == "list_tables" for tool in run.tools):
            yield Step("list_tables")
            opening += f"\n\nlist_tables gives this data: {dumps(run.outcomes[-1].document)}"
        messages: list[Document] = [
            {"role": "system", "content": f"{_PROMPT}\n\n{run.instructions}"},
            {"role": "user", "content": opening},
        ]
        offered = {tool["name"]: tool for tool in run.tools if _is_offered(tool)}
        functions = [_function(tool) for tool in offered.values()]
        steps = 0
        while True:
            message = endpoint.reply(self._settings, messages, functions)
            if not (calls := message["tool_calls"]):
                return _answer(message, run)
            echoed: list[Document] = []
            messages.append(message | {"role": "assistant", "tool_calls": echoed})
            for call in calls:
                if steps == self._settings.max_steps:
                    return Summary(
                        f"The model had no answer after {counted(steps, 'call')}. Ask a narrower question, or raise "
                        "TABULITE_LLM_MAX_STEPS.",
                        is_answer=False,
                    )
                steps += 1
                step = _step(call["function"], offered)
                yield step
                # Put a repaired copy of the call in the history. Some servers give no id, and some refuse a history
                # that holds malformed arguments, even their own.
                name = call.get("id") or f"call_{steps}"
                function = {"name": step.tool, "arguments": dumps(step.arguments)}
                echoed.append(call | {"id": name, "type": "function", "function": function})
                messages.append({"role": "tool", "tool_call_id": name, "content": dumps(run.outcomes[-1].document)})


def _is_offered(tool: Document) -> bool:
    """Whether the model may call this tool: only if it destroys nothing.

    import_source is allowed, since it destroys only with `replace`, which `_step` refuses.
    """
    hints = tool.get("annotations", {})
    return bool(tool["name"] == "import_source" or hints.get("readOnlyHint") or hints.get("destructiveHint") is False)


def _function(tool: Document) -> Document:
    function = {"name": tool["name"], "description": tool.get("description", ""), "parameters": tool["inputSchema"]}
    return {"type": "function", "function": function}


def _step(function: Document, offered: dict[str, Document]) -> Step:
    name, given = str(function.get("name") or "unnamed"), function.get("arguments") or "{}"
    try:
        arguments: Any = json.loads(dumps(json.loads(given))) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return Step(name, refusal=f"Send the arguments as one valid JSON object, not: {shorten(str(given), 200)}")
    if name not in offered:
        return Step(name, arguments, f"A model may not call '{name}'. The tools are: {', '.join(offered)}.")
    if name == "import_source" and arguments.get("replace"):
        return Step(name, arguments, "A model may not replace a table. Leave out replace, and use the name you get.")
    return Step(name, arguments)


def _is_query(outcome: Outcome) -> bool:
    """Whether the call was SQL, a saved query or a transform, and succeeded."""
    gave_rows = has_rows(outcome.document) and outcome.step.tool not in _PREVIEW_TOOLS
    return gave_rows or ("sql" in outcome.step.arguments and not outcome.failed)


def _answer(message: Document, run: Run) -> Summary:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if part.get("type") not in ("thinking", "reasoning"))
    if not (text := _THOUGHTS.sub("", str(content)).strip()):
        reason = message.get("refusal") or "The model's reply was empty. Ask again, or try another TABULITE_LLM_MODEL."
        return Summary(reason, is_answer=False)
    if not any(map(_is_query, run.outcomes)):
        text += "\n\n(The model ran no query for this answer.)"
    return Summary(text, _basis(run), is_markdown=True)


def _basis(run: Run) -> list[Outcome]:
    """The calls to show under the answer: each distinct query, and any other call that brought a new warning.

    All queries are shown, since we cannot know which of them the model used.
    """
    basis: list[Outcome] = []
    for outcome in run.outcomes:
        is_new_query = _is_query(outcome) and statement(outcome.step) not in [statement(kept.step) for kept in basis]
        shown = [warning for kept in basis for warning in cautions(kept)]
        if is_new_query or any(warning not in shown for warning in outcome.document.get("warnings", [])):
            basis.append(outcome)
    return basis
