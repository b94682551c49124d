"""`tabulite ask`. The MCP SDK and `openai` take a second each to import, so they are loaded only when it runs."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from tabulite_mcp.cli.agent import page, wording
from tabulite_mcp.cli.agent.planner import Planner, Run, Summary, Watch
from tabulite_mcp.cli.agent.settings import read_settings
from tabulite_mcp.cli.agent.terminal import Terminal
from tabulite_mcp.cli.options import AsJson, Shared, Source, Workspace
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import SURROGATE, Document, dumps


def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(help="In plain words, and in quotes.")],
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Ask a running server.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the run as a page, in a new file.")] = None,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
) -> None:
    """Answer a question as an MCP client would, showing each call. It works offline, or with the model that
    TABULITE_LLM_ENDPOINT and TABULITE_LLM_MODEL name."""
    shared = Shared(as_json, source, workspace).within(context)
    with shared.reporting():
        if not (question := SURROGATE.sub("\ufffd", question).strip()):
            raise TabuliteError("invalid_argument", 'Give a question, such as "which channel earns most?".')
        if url and (shared.source or shared.workspace):
            raise TabuliteError(
                "invalid_argument", "With --url the server has its own folders. Leave out --source and --workspace."
            )
        if html:
            _create(html, "")  # Check that the file can be made before the work starts.
            html.unlink()
        try:
            run, summary = _run(question, url, shared)
        except KeyboardInterrupt:
            raise TabuliteError("cancelled", "Stopped before there was an answer.") from None
        if html:
            _create(html, page.render(run, summary))
    if shared.as_json:
        print(dumps(_document(run, summary)))
    elif html:
        Terminal().saved(html)
    raise typer.Exit(0 if summary.is_answer else 1)


def _planner() -> Planner:
    if not (settings := read_settings(os.environ)):
        from tabulite_mcp.cli.agent.offline import OfflinePlanner

        return OfflinePlanner()
    if not find_spec("openai"):
        raise TabuliteError(
            "invalid_setting",
            "A model needs the llm extra. Run pip install -e '.[llm]' in the clone, or unset TABULITE_LLM_*.",
        )
    from tabulite_mcp.cli.agent.model import ModelPlanner

    return ModelPlanner(settings)


def _run(question: str, url: str | None, shared: Shared) -> tuple[Run, Summary]:
    planner, watch = _planner(), Watch() if shared.as_json else Terminal()
    import anyio

    from tabulite_mcp.cli.agent import client

    async def converse() -> tuple[Run, Summary]:
        async with client.connect(url or client.Folders(shared.source, shared.workspace)) as connection:
            return await client.ask(connection, question, planner, watch)

    return anyio.run(converse)


def _create(file: Path, text: str) -> None:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise TabuliteError(
            "invalid_argument",
            f"Cannot write {file}: {error.strerror}. Give --html a new name in a folder that exists.",
        ) from None


def _document(run: Run, summary: Summary) -> Document:
    warnings = [warning for outcome in summary.basis for warning in wording.cautions(outcome)]
    refusal = TabuliteError("no_answer", summary.text).document() | {"suggestions": summary.suggestions}
    return {
        **({"warnings": warnings} if warnings else {}),
        "question": run.question,
        **({"answer": summary.text} if summary.is_answer else refusal),
        "sql": [outcome.step.arguments["sql"] for outcome in summary.basis if "sql" in outcome.step.arguments],
        "calls": [
            {"tool": outcome.step.tool, "arguments": outcome.step.arguments, "result": outcome.document}
            for outcome in run.outcomes
        ],
    }
