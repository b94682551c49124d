"""Unpack the built bundle, and run the main job through the command that its manifest gives."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import StdioServerParameters

from scripts.bundle import BUNDLE, MCPB, PARTS
from scripts.job import SALES, judge, newcomers_environment, require, run, through_sdk

# The official library fills in the manifest's variables, as it does for a desktop app.
FILL_IN = """
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
console.log(JSON.stringify(await getMcpConfigForManifest(JSON.parse(process.argv[1]))));
"""


def main() -> None:
    if not shutil.which("uv"):
        sys.exit("This check needs uv on PATH.")
    with TemporaryDirectory(prefix="tabulite-bundle-") as name:
        home, unpacked, data = (Path(name, part) for part in ("home", "Claude Extensions", "My données"))
        run(MCPB, "unpack", BUNDLE, unpacked)
        held = sorted(file.suffix if file.suffix == ".whl" else file.name for file in unpacked.iterdir())
        require(held == [".whl", "LICENSE", "manifest.json", "pyproject.toml", "start.py"], f"it holds only {held}")
        data.mkdir()
        shutil.copy(SALES, data)
        options = {
            "manifest": json.loads((unpacked / "manifest.json").read_text(encoding="utf-8")),
            "extensionPath": str(unpacked),
            "userConfig": {"data_folder": [str(data), str(unpacked)]},
        }
        config = json.loads(run("node", "--input-type=module", "--eval", FILL_IN, json.dumps(options), cwd=PARTS))
        environment = newcomers_environment(home) | {"UV_CACHE_DIR": run("uv", "cache", "dir").strip()}
        server = StdioServerParameters(**config, env=environment, cwd=name)
        judge(through_sdk(server, mode="legacy"), home / "Tabulite/workspace/exports")
        require([file.name for file in data.iterdir()] == [SALES.name], "nothing is written to the data folder")
    print("The bundle does the main job.")


if __name__ == "__main__":
    main()
