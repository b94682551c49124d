"""The manual names everything that the product has, and the README's examples work."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import ErrorCode
from tabulite_mcp.common.notices import WarningCode
from tabulite_mcp.database.sqlite.statistics import AGGREGATES
from tabulite_mcp.specs.rules import Rule
from tabulite_mcp.specs.steps import STEPS
from tabulite_mcp.tools.builtin import TOOLS
from tabulite_mcp.tools.offering import BUILT_IN
from tests.support import ROOT

SOURCE = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("tools", [name for tool in TOOLS.values() for name in (tool.name, tool.command, *tool.signature.parameters)]),
        ("tools", get_args(ErrorCode)),
        ("warnings", get_args(WarningCode)),
        ("settings", [f"TABULITE_{field.name.upper()}" for field in fields(Config) if field.name != "further_sources"]),
        ("settings", sorted(set(re.findall(r"TABULITE_[A-Z_]*[A-Z]\b", SOURCE)))),
        ("operations", [*STEPS, *Rule.model_fields]),
        ("resources", [*(item.uri for item in BUILT_IN.resources), *(item.name for item in BUILT_IN.prompts)]),
        ("sql", [*map(str.upper, FUNCTIONS), *AGGREGATES]),
    ],
)
def test_every_name_is_documented(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    assert [name for name in names if not re.search(f"`{re.escape(name)}[`?(]", text)] == []


def test_links_lead_to_pages_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            text = (page.parent / (path or page.name)).read_text(encoding="utf-8")
            headings = [re.sub(r"[^\w -]", "", line).lower() for line in re.findall("(?m)^#+ (.*)", text)]
            assert not anchor or anchor in [line.replace(" ", "-") for line in headings], (page.name, path, anchor)


def test_the_make_targets_are_those_in_the_manual():
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text(encoding="utf-8"))[1].split()
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert set(re.findall(r"(?m)(?:`|^)make ([a-z-]+)", manual)) == set(targets)


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "source").mkdir()
    shutil.copy(ROOT / "source" / "sales.csv", tmp_path / "source")
    return lambda *command: (
        subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout
    )


def test_the_readmes_commands_print_what_it_shows(run):
    for step in blocks("console")[0].split("$ ")[1:]:
        command, *shown = step.strip().splitlines()
        program, *arguments = shlex.split(command)
        printed = " ".join(run(Path(sys.executable).with_name(program), *arguments).split())
        for line in shown:
            assert " ".join(line.removesuffix("…").split()) in printed


def test_the_readmes_python_and_json(run):
    (program,) = blocks("python")
    assert run(sys.executable, "-c", program).strip() == program.rpartition("# ")[2].strip()
    assert all("tabulite" in json.loads(block)["mcpServers"] for block in blocks("json"))


def test_the_walk_through_prints_what_its_comments_say(run):
    page = (ROOT / "docs" / "walk-through.md").read_text(encoding="utf-8")
    program = "".join(re.findall("```python\n(.*?)```", page, re.DOTALL))
    assert run(sys.executable, "-c", program).splitlines() == re.findall(r"\)  # (.*)", program)
