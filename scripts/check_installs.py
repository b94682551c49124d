"""Install Tabulite outside the checkout in each way, on each Python named, and meet it as a newcomer would.

The versions are the latest that pyproject.toml allows. The git URL gives the last commit, not the working tree.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from mcp import StdioServerParameters

from scripts.job import JOB, ROOT, SALES, WITHOUT_CHARTS, judge, newcomers_environment, require, run, through_sdk
from scripts.wheel import build_wheel
from tests.support import BEST_CHANNEL, best_channel

# The pip that comes with Python 3.11 wants a host in the URL.
FROM_GIT = f"tabulite-mcp[charts] @ git+{ROOT.as_uri().replace('file://', 'file://localhost')}"


def check_contents(wheel: Path) -> None:
    with ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    tracked = run("git", "ls-files", cwd=ROOT / "src").splitlines()
    missing = [name for name in tracked if name not in packed]
    require(tracked and not missing, f"it holds every file of src/{f', but for {missing}' if missing else ''}")


def install(python: str, requirement: str, folder: Path) -> None:
    run(python, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/python", "-m", "pip", "install", "--no-compile", requirement, cwd=folder)


def meet(folder: Path, has_charts: bool) -> None:
    """With no flag and no variable, from a folder that has nothing to do with Tabulite."""
    programs, base, elsewhere = folder / "venv/bin", folder / "home/Tabulite", folder / "elsewhere"
    elsewhere.mkdir()
    environment = newcomers_environment(base.parent)
    tabulite = partial(run, programs / "tabulite", env=environment, cwd=elsewhere)
    source = base / "source"
    require("Answer: " in tabulite("demo"), "the demo answers")
    require(str(source) in tabulite("--json", "sources") and source.is_dir(), "the first listing names the new folder")
    refusal = tabulite("--json", "import", SALES.name, statuses=(1,))
    require(str(source) in refusal, "the import of a missing file says where to put it")
    shutil.copy(SALES, source)
    tabulite("import", SALES.name)
    rows = json.loads(tabulite("--json", "query", BEST_CHANNEL))["rows"]
    require(rows == [best_channel(SALES)], "the command line imports and answers")
    shutil.rmtree(base / "workspace")
    command = str(programs / "tabulite-mcp")
    server = StdioServerParameters(command=command, args=["--stdio"], env=environment, cwd=elsewhere)
    judge(through_sdk(server, JOB if has_charts else WITHOUT_CHARTS), base / "workspace/exports", has_charts)
    require(not any(elsewhere.iterdir()), "nothing is written to the current folder")


def main() -> None:
    pythons = sys.argv[1:]
    if not pythons or not all(map(shutil.which, pythons)):
        sys.exit(f'Not all of {pythons} can be found. Name the interpreters with PYTHONS="/path/one /path/two".')
    versions = [run(python, "--version").strip() for python in pythons]
    with TemporaryDirectory(prefix="tabulite-installs-") as name:
        print("The wheel", flush=True)
        wheel = build_wheel(Path(name))
        check_contents(wheel)
        for python, version in zip(pythons, versions, strict=True):
            for way, requirement in (("the wheel, with no extra", str(wheel)), ("a git URL, with charts", FROM_GIT)):
                print(f"{version}, from {way}", flush=True)
                with TemporaryDirectory(dir=name) as made:
                    folder = Path(made).resolve()
                    install(python, requirement, folder)
                    meet(folder, has_charts=requirement == FROM_GIT)
    print("Every install does the main job.")


if __name__ == "__main__":
    main()
