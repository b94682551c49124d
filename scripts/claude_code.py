"""The main job through the real Claude Code, with a scripted model in place of Claude."""

import os
import subprocess
from functools import partial
from pathlib import Path

from scripts.job import JOB, ROOT, run
from scripts.scripted_model import scripted_model
from tabulite_mcp.tools.builtin import TOOLS
from tests.support.servers import Document

# The package's own launcher for installs that ran no scripts.
_LAUNCHER = ROOT / "tests/clients/node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"
_PREFIX = "mcp__tabulite__"
_INHERITED = ("PATH", "LANG", "TMPDIR")  # So none of the developer's keys, proxies or settings is used.
_OFFLINE = {
    "ANTHROPIC_API_KEY": "not-a-key",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    "ENABLE_TOOL_SEARCH": "false",  # The model is then sent every tool, and the list can be judged.
}


def through_claude_code(home: Path, *server: str) -> list[Document]:
    """The tools and the job's results, as they reached the model. `server` ends the command `claude mcp add`."""
    home.mkdir()
    with scripted_model([(_PREFIX + tool, arguments) for tool, arguments in JOB]) as model:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _OFFLINE
        environment |= {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home), "ANTHROPIC_BASE_URL": model.url}
        claude = partial(run, "node", _LAUNCHER, env=environment, cwd=home, stdin=subprocess.DEVNULL)
        claude("mcp", "add", *server)
        claude("--print", "Which channel earns most?", "--tools=", f"--allowedTools={_PREFIX}*")
    offered = {tool["name"] for tool in model.tools}
    tools = [{"name": name} for name in TOOLS if _PREFIX + name in offered]  # In our order; Claude Code sorts them.
    return [{"tools": tools}, *map(_as_mcp_result, model.results)]


def _as_mcp_result(result: Document) -> Document:
    content = result["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    pictures = [block["source"] for block in blocks if block["type"] == "image"]
    return {"content": [blocks[0], *pictures], "isError": result.get("is_error", False)}
