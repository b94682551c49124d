"""Run the official conformance suite, and the main job through other people's clients, against a real server."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import StdioServerParameters

from scripts.claude_code import through_claude_code
from scripts.job import JOB, ROOT, SAMPLES, judge, newcomers_environment, require, run, through_sdk
from tests.support.servers import Document, serve

CLIENTS = ROOT / "tests/clients"
PROGRAMS = CLIENTS / "node_modules/.bin"
OLDEST_NODE = (22, 19)
APPLICABLE = (
    "server-initialize",
    "ping",
    "completion-complete",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "resources-list",
    "resources-read-text",
    "resources-templates-read",
    "prompts-list",
    "prompts-get-simple",
    "prompts-get-with-args",
    "dns-rebinding-protection",
)
# The suite passes these two on any text, even an error about an unknown tool.
EVIDENCE = {"tools-call-simple-text": "a simple text", "tools-call-error": "malformed JSON"}

Environment = dict[str, str]


def require_node() -> None:
    found = run("node", "--version").strip() if shutil.which("node") else "none"
    if tuple(map(int, re.findall(r"\d+", found))) < OLDEST_NODE:
        wanted = ".".join(map(str, OLDEST_NODE))
        sys.exit(f"The conformance suite and the Inspector need Node.js {wanted} or later on PATH. Found: {found}.")


@contextmanager
def serving(workspace: Path, **settings: object) -> Iterator[str]:
    with serve(SAMPLES, workspace, **settings) as server:
        yield f"http://127.0.0.1:{server.port}/mcp"


def conformance(url: str, reports: Path) -> None:
    for scenario in APPLICABLE:
        run(PROGRAMS / "conformance", "server", f"--url={url}", f"--scenario={scenario}", "-o", reports / scenario)
        (report,) = (file.read_text(encoding="utf-8") for file in (reports / scenario).rglob("checks.json"))
        verdicts = {check["status"] for check in json.loads(report)} - {"INFO"}
        require(verdicts == {"SUCCESS"} and EVIDENCE.get(scenario, "") in report, scenario)
    known = re.findall(r"^ +- (\S+)", run(PROGRAMS / "conformance", "list", "--server"), re.MULTILINE)
    print(f"  not applicable (see docs/install.md): {', '.join(name for name in known if name not in APPLICABLE)}")


def inspector(environment: Environment, url: str) -> list[Document]:
    command = partial(run, PROGRAMS / "mcp-inspector", "--cli", url, "--method", env=environment)
    printed = [command("tools/list", "--strict")]  # Which fails on a schema that some clients cannot take.
    for tool, arguments in JOB:  # Status 5 is a tool's error, which is judged with the rest.
        printed += [
            command("tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments), statuses=(0, 5))
        ]
    return [json.loads(text) for text in printed]


def mcp_remote(environment: Environment, url: str) -> list[Document]:
    bridge = StdioServerParameters(command=str(PROGRAMS / "mcp-remote"), args=[url, "--silent"], env=environment)
    return through_sdk(bridge, mode="legacy")


def older_sdk(*target: str) -> list[Document]:
    return list(json.loads(run(CLIENTS / ".venv/bin/python", CLIENTS / "older_sdk.py", *target, input=json.dumps(JOB))))


def main() -> None:
    require_node()
    with TemporaryDirectory(prefix="tabulite-clients-") as name:
        folder = Path(name)
        environment = newcomers_environment(folder / "home")  # The Node clients keep settings there.
        print("The conformance suite", flush=True)
        with serving(folder / "conformance", queries=CLIENTS / "conformance.toml") as url:
            conformance(url, folder / "reports")
        clients: dict[str, Callable[[str], list[Document]]] = {
            "The Inspector's CLI": partial(inspector, environment),
            "mcp-remote": partial(mcp_remote, environment),
            "The 1.x Python SDK over HTTP": older_sdk,
            "Claude Code over HTTP": partial(through_claude_code, folder / "claude", "--transport", "http", "tabulite"),
        }
        for title, client in clients.items():
            print(title, flush=True)
            with serving(folder / title) as url:
                judge(client(url), folder / title / "exports")
        launchers: dict[str, Callable[..., list[Document]]] = {
            "The 1.x Python SDK over stdio": older_sdk,
            "Claude Code over stdio": partial(through_claude_code, folder / "claude-stdio", "tabulite", "--"),
        }
        for title, launcher in launchers.items():
            print(title, flush=True)
            flags = ("--stdio", f"--source={SAMPLES}", f"--workspace={folder / title}")
            judge(launcher(sys.executable, "-m", "tabulite_mcp.server", *flags), folder / title / "exports")
    print("Every client does the main job.")


if __name__ == "__main__":
    main()
