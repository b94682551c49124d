"""Install the earlier release from git, fill a workspace with it, and carry on with today's code."""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mcp import StdioServerParameters

from scripts.job import ROOT, newcomers_environment, require, run
from scripts.upgrade_sources import delimited, write_example_files, write_sources
from tabulite_mcp.catalog import manifest
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.common.workspace import Workspace, file_sha256
from tabulite_mcp.database.sqlite import writing
from tests.support import codes
from tests.support.audit import leftovers
from tests.support.servers import Client, Document, connect

RELEASE = "9c3aac4"
TODAY = Path(sys.executable).parent
UNCUT = {"TABULITE_MAX_ROWS": "100000", "TABULITE_MAX_RESULT_CHARS": "10000000"}
SAVED_TOOLS = {"revenue_by_channel": {"since": "2025-03-01"}, "top_customers": {}, "best_customer_details": {}}
SAVED_RESOURCES = ["tabulite://orders/1001", "tabulite://latest-orders"]
PROFILED = ("name", "logical_type", "recommended_cast", "nulls", "invalid", "distinct", "min", "max", "top_values")
OLD_CALLS: list[tuple[str, Document]] = [
    ("query_sql", {"sql": "SELECT count(*) FROM sales"}),
    ("query_sql", {"sql": "SELECT count(*) FROM sales", "dialect": "duckdb"}),
    ("import_source", {"path": "late.csv"}),
    ("export_query", {"sql": "SELECT * FROM late"}),
    ("delete_table", {"table": "late", "confirm": True}),
    ("list_tables", {}),
]
REFUSED = "workspace_too_new"


def install_release(folder: Path) -> None:
    """The release's source goes into `folder`, and its commands into `folder`/.venv/bin."""
    folder.mkdir(parents=True, exist_ok=True)
    run("git", "archive", "--output", folder / "release.tar", RELEASE, cwd=ROOT)
    run("tar", "xf", "release.tar", cwd=folder)
    run(sys.executable, "-m", "venv", folder / ".venv")
    run(folder / ".venv/bin/python", "-m", "pip", "install", "-c", "constraints.txt", ".[charts]", cwd=folder)


@contextmanager
def server(programs: Path, base: Path, *flags: str, workspace: str = "workspace") -> Iterator[Client]:
    arguments = ["--stdio", "--source", str(base / "source"), "--workspace", str(base / workspace), *flags]
    with connect(StdioServerParameters(command=str(programs / "tabulite-mcp"), args=arguments, env=UNCUT)) as client:
        yield client


def attempt(client: Client, tool: str, arguments: Document) -> Document:
    return json.loads(client.raw(tool, arguments).content[0].text)


def outcome(client: Client, tool: str, arguments: Document) -> str:
    return attempt(client, tool, arguments).get("error", {}).get("code", "done")


def content(client: Client, table: str, dialect: str = "sqlite") -> list[Any]:
    answer = client.call("query_sql", sql=f"SELECT * FROM {identifier(table)}", dialect=dialect)
    return [answer["columns"], *answer["rows"]]


def observe(client: Client) -> Document:
    """All that a server says of the workspace's data, under a name for each part."""
    seen: Document = {}
    for table in client.call("list_tables")["tables"]:
        name, profile = table["name"], client.call("profile_table", table=table["name"])
        seen[f"{name}: listing"] = table["row_count"], table["source"]
        seen[f"{name}: profile"] = [profile.get(key) for key in ("columns", "receipt", "unique_keys", "duplicate_rows")]
        for column in profile["columns"]:
            detail = client.call("profile_column", table=name, column=column["name"])
            seen[f"{name}: profile of {column['name']}"] = {key: detail.get(key) for key in PROFILED}
        casts = [cast for column in profile["columns"] if (cast := column.get("recommended_cast"))]
        for dialect in ("sqlite", "duckdb"):
            seen[f"{name}: rows in {dialect}"] = content(client, name, dialect)
            sql = f"SELECT {', '.join(['1', *casts])} FROM {identifier(name)}"
            seen[f"{name}: casts in {dialect}"] = client.call("query_sql", sql=sql, dialect=dialect)["rows"]
    seen |= {name: client.call(name, **arguments)["rows"] for name, arguments in SAVED_TOOLS.items()}
    for uri in SAVED_RESOURCES:
        seen[uri] = json.loads(client.portal.call(client.session.read_resource, uri).contents[0].text)["rows"]
    prompt = client.portal.call(client.session.get_prompt, "channel-review", {"channel": "web"})
    seen["channel-review"] = json.loads(prompt.messages[0].content.text.partition("\n\n")[2])["rows"]
    return seen


def require_same(then: Document, now: Document, what: str) -> None:
    changed = [key for key in then if then[key] != now.get(key)]
    for key in changed:
        print(f"    {key}\n      was {then[key]!s:.400}\n      is  {now.get(key)!s:.400}")
    require(then and not changed, what)


def files_of(workspace: Path) -> Document:
    """A hash of each file, but for the two that SQLite makes beside a database in order to read it."""
    files = (file for file in workspace.rglob("*") if file.is_file())
    return {str(file): file_sha256(file) for file in files if not file.name.endswith("-shm") and file.stat().st_size}


def fill(client: Client, source: Path, own_files: Path | None) -> list[tuple[str, Document]]:
    """Import every file. Returns each table's name, with the arguments that made it."""
    tables = [(client.call("import_source", **arguments)["table"], arguments) for arguments in write_sources(source)]
    for file in sorted(shutil.copytree(own_files, source / "own").iterdir()) if own_files else []:
        arguments = {"path": f"own/{file.name}"}
        if table := attempt(client, "import_source", arguments).get("table"):  # The release cannot read every file.
            tables.append((table, arguments))
    return tables


def check_workspace(release: Path, base: Path, own_files: Path | None) -> None:
    old, flags = release / ".venv/bin", ("--queries", str(release / "queries/sales.toml"))
    with server(old, base, *flags) as client:
        client.call("import_source", path="sales.csv")
        client.call("import_source", path="customers.csv")
        tables = fill(client, base / "source", own_files)
        said = observe(client)
    with server(TODAY, base, *flags) as client:
        require_same(said, observe(client), f"{len(tables)} tables, their profiles and the saved queries are whole")
    with server(old, base, *flags) as client:
        require_same(said, observe(client), "the release still reads a workspace that today's code has only read")
    with server(TODAY, base, *flags) as client:
        client.call("set_note", table="sales", note="Upgraded.")
        require_same(said, observe(client), "all is whole in format 2")


def check_imports(release: Path, base: Path, own_files: Path | None) -> None:
    with server(release / ".venv/bin", base) as client:
        tables = fill(client, base / "source", own_files)
    with server(TODAY, base) as client, server(TODAY, base, workspace="fresh") as fresh:
        faults = [fault for table, arguments in tables if (fault := import_again(client, fresh, table, arguments))]
    require(not faults, "\n    ".join([f"{len(tables)} imports are reused, and tell of any difference", *faults]))


def import_again(client: Client, fresh: Client, table: str, arguments: Document) -> str | None:
    """What is wrong with the import of an old table's file. `fresh` shows how today's code reads that file."""
    again = attempt(client, "import_source", arguments)
    if (again.get("status"), again.get("table")) != ("reused", table):
        return f"{arguments} is not reused as {table}: {again!s:.300}"
    anew = fresh.call("import_source", **arguments)
    casts = [[column.get("recommended_cast") for column in result["columns"]] for result in (again, anew)]
    is_same = casts[0] == casts[1] and content(client, table) == content(fresh, anew["table"])
    warning = next((item["message"] for item in again.get("warnings", []) if item["code"] == "read_differently"), None)
    if warning:
        print(f"    {arguments['path']}: {warning.partition(' For the new reading')[0]}")
        is_true = not is_same or any(f"it gets the warning {code}." in warning for code in codes(anew))
        return None if is_true else f"{table} is said to differ, and does not"
    return None if is_same else f"{table} is now read differently, and nothing says so"


def check_refusal(old: Path, base: Path) -> None:
    workspace = base / "workspace"
    (workspace / "columnar/unpublished.v1.duckdb").write_bytes(b"The release would tidy this away.")
    before = files_of(workspace)
    with server(old, base) as client:
        require({outcome(client, *call) for call in OLD_CALLS} == {REFUSED}, "the release refuses format 2")
    require_same(before | files_of(workspace), before, "it adds and changes no file")
    require_same(before, files_of(workspace), "it removes no file")


def check_waiting_write(old: Path, base: Path, call: tuple[str, Document]) -> None:
    """The upgrade commits while an old server's write, which has already seen format 1, waits for the lock."""
    workspace = Workspace(base / "workspace")
    with server(old, base) as client, ThreadPoolExecutor(1) as pool:
        client.call("import_source", path="sales.csv")
        rows = content(client, "sales")
        with workspace.write_lock():
            waiting = pool.submit(outcome, client, *call)
            time.sleep(2)
            require(not waiting.done(), f"an old server's {call[0]} waits for the lock")
            with writing.transaction(workspace) as db:
                manifest.set_note(db, "sales", "", "Upgraded.")
        require(waiting.result() == REFUSED, "it is refused once the upgrade has committed")
    with server(TODAY, base) as client:
        names = [table["name"] for table in client.call("list_tables")["tables"]]
        require(names == ["sales"] and content(client, "sales", "duckdb") == rows, "the tables are as they were")


def check_busy_server(old: Path, base: Path) -> None:
    """An old server queries, imports, exports and deletes without a pause, and tidies after each write."""
    with server(old, base) as client, server(TODAY, base) as today, ThreadPoolExecutor(len(OLD_CALLS)) as pool:
        client.call("import_source", path="sales.csv")
        rows = content(client, "sales")

        def repeat(call: tuple[str, Document]) -> set[str]:
            outcomes, end = set(), time.monotonic() + 60
            while REFUSED not in outcomes and time.monotonic() < end:
                outcomes.add(outcome(client, *call))
            return outcomes

        repeating = pool.map(repeat, OLD_CALLS)
        time.sleep(2)
        today.call("save_table", name="kept", sql="SELECT * FROM sales")
        outcomes = list(repeating)
        require(all(REFUSED in each for each in outcomes), "each kind of call to a busy old server ends refused")
        met = set().union(*outcomes)
        require(met - {"unknown_table"} == {"done", REFUSED}, f"until then it works: {sorted(met)}")
        today.call("import_source", path="customers.csv")
        for dialect in ("sqlite", "duckdb"):
            is_whole = content(today, "sales", dialect) == rows and len(content(today, "kept", dialect)) == len(rows)
            require(is_whole, f"the old table and the new one are whole in {dialect}")
    with server(TODAY, base) as today:
        today.call("list_tables")
        require(not (left := leftovers(base / "workspace")), f"nothing is left over {left or ''}")


def check_running_server(release: Path, base: Path) -> None:
    (base / "source/late.csv").write_bytes(delimited("late"))
    for call in [
        ("import_source", {"path": "late.csv", "table": "sales", "replace": True}),
        ("delete_table", {"table": "sales", "confirm": True}),
    ]:
        check_waiting_write(release / ".venv/bin", base, call)
        shutil.rmtree(base / "workspace")
    check_busy_server(release / ".venv/bin", base)
    check_refusal(release / ".venv/bin", base)


def examples(release: Path) -> Iterator[tuple[str, list[str]]]:
    """Each command and program in the release's manual that needs no running server or model, with its workspace."""
    for page in [release / "README.md", *sorted((release / "docs").glob("*.md"))]:
        blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"))
        for number, (language, text) in enumerate(blocks):
            # Several examples of formats.md want the name `sales`, each for another file.
            workspace = f"workspace{number}" if page.stem == "formats" else "workspace"
            if language == "python":
                yield workspace, ["python", "-c", text]
            elif language in ("sh", "console") and "TABULITE_LLM" not in text:
                for command in re.findall(r"(?m)^(?:\$ )?(tabulite (?:'[^']*'|\"[^\"]*\"|.)*)", text):
                    if "--url" not in command:
                        yield workspace, shlex.split(command, comments=True)


def check_examples(release: Path, base: Path) -> None:
    """Both releases run the examples in order, each in a folder of its own."""
    source = shutil.copytree(base / "source", base / "then/source")
    shutil.copytree(release / "queries", base / "then/queries")
    write_example_files(source)
    shutil.copytree(base / "then", base / "now")
    environment = newcomers_environment(base / "home") | {"TABULITE_SOURCE_DIR": "source"}
    for workspace, (program, *arguments) in examples(release):
        environment["TABULITE_WORKSPACE_DIR"] = workspace
        then, now = (
            subprocess.run([programs / program, *arguments], cwd=base / side, env=environment, capture_output=True)
            for side, programs in (("then", release / ".venv/bin"), ("now", TODAY))
        )
        what = f"{' '.join(' '.join([program, *arguments]).split()):.100}"
        require(now.returncode == then.returncode == 0, what)
    then, now = (
        sorted(file.name for file in (base / side / "workspace/exports").iterdir()) for side in ("then", "now")
    )
    require(then and then == now, f"they export the same files: {now}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, default=ROOT / "build" / RELEASE, help="Where the release is kept.")
    parser.add_argument("--files", type=Path, help="A folder of your own files, to import too.")
    parser.add_argument("--only", choices=["workspace", "imports", "server", "examples"], help="Run one part.")
    options = parser.parse_args()
    release = options.release.resolve()
    if not (release / ".venv/bin/tabulite").exists():
        print(f"Installing release {RELEASE} in {release}", flush=True)
        install_release(release)
    parts = {
        "workspace": lambda base: check_workspace(release, base, options.files),
        "imports": lambda base: check_imports(release, base, options.files),
        "server": lambda base: check_running_server(release, base),
        "examples": lambda base: check_examples(release, base),
    }
    for name in [options.only] if options.only else parts:
        print(f"The release's {name}", flush=True)
        with TemporaryDirectory(prefix="tabulite-upgrade-") as folder:
            shutil.copytree(release / "source", Path(folder, "source"))
            parts[name](Path(folder).resolve())


if __name__ == "__main__":
    main()
