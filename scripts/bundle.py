"""Build the bundle for Claude Desktop into dist/. It holds the wheel, and uv fetches the rest on the first start."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.job import ROOT, run
from scripts.wheel import build_wheel
from tabulite_mcp.common.version import VERSION
from tabulite_mcp.tools.builtin import TOOLS
from tests.support.servers import Document

PARTS = ROOT / "bundle"
MCPB = PARTS / "node_modules/.bin/mcpb"
BUNDLE = ROOT / "dist" / f"tabulite-{VERSION}.mcpb"


def manifest() -> Document:
    written = json.loads((PARTS / "manifest.json").read_text(encoding="utf-8"))
    tools = [{"name": tool.name, "description": tool.title} for tool in TOOLS.values()]
    return {**written, "version": VERSION, "tools": tools}


def project(wheel: str) -> str:
    """The pyproject.toml from which uv makes the bundle's environment, with the versions that are tested."""
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    return f"""[project]
name = "tabulite-bundle"
version = "{VERSION}"
requires-python = ">=3.11,<3.14"
dependencies = ["tabulite-mcp[charts]"]

[tool.uv]
sources.tabulite-mcp.path = "{wheel}"
# Intel Macs are resolved apart, since they need an older cryptography.
environments = [
    "sys_platform == 'darwin' and platform_machine == 'x86_64'",
    "sys_platform != 'darwin' or platform_machine != 'x86_64'",
]
constraint-dependencies = {json.dumps([line for line in lines if not line.startswith("#")], indent=4)}
"""


def main() -> None:
    with TemporaryDirectory(prefix="tabulite-bundle-") as name:
        folder = Path(name)
        (folder / "pyproject.toml").write_text(project(build_wheel(folder).name), encoding="utf-8")
        (folder / "manifest.json").write_text(json.dumps(manifest(), indent=2), encoding="utf-8")
        for file in (PARTS / "start.py", ROOT / "LICENSE"):
            shutil.copy(file, folder)
        print(run(MCPB, "validate", folder / "manifest.json"), end="")
        BUNDLE.parent.mkdir(exist_ok=True)
        run(MCPB, "pack", folder, BUNDLE)
    print(f"Built {BUNDLE.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
