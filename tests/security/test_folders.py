"""Folders as people have them: closed, cluttered, named in either Unicode form, and mounted into a container."""

import sys
import unicodedata
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.folders import Folder
from tabulite_mcp.common.globs import fits
from tabulite_mcp.tools.offering.locking import without_absolute_paths
from tests.support import UNPRIVILEGED, codes, fails, message
from tests.support.saved import client_for, error_of
from tests.support.servers import serve

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Root gives up its privileges by Linux's means.")


class Desktop:
    """A real server whose source folder is `~/source`, and a real client."""

    def __init__(self, home, client):
        self.home, self.source, self.client, self.call = home, home / "source", client, client.call

    def write(self, name, *amounts):
        file = self.source / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("item,amount\n" + "".join(f"x,{amount}\n" for amount in amounts), encoding="utf-8")
        return file

    def total(self, path):
        """The sum of a path's amounts, on which an import and query_file must agree."""
        table = self.call("import_source", path=path, replace=True)["table"]
        imported = self.call("query_sql", sql=f"SELECT sum(TRY_INTEGER(amount)) FROM {table}")
        direct = self.call("query_file", path=path, sql="SELECT sum(amount::INT) FROM data")
        assert (imported["rows"], codes(imported)) == (direct["rows"], set())
        return imported["rows"][0][0]

    def remembered(self, path):
        table = self.call("import_source", path=path)["table"]
        return next(item["source"] for item in self.call("list_tables")["tables"] if item["name"] == table)

    def listed(self, pattern):
        return [source["path"] for source in self.call("list_sources", pattern=pattern)["sources"]]

    def failure(self, code, tool, **arguments):
        error = error_of(self.client, tool, **arguments)
        assert error["code"] == code, error
        return error["message"]


@contextmanager
def desktop_in(home, **settings):
    (home / "source").mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(home))
        if sys.platform == "linux":
            (home / "sitecustomize.py").write_text(UNPRIVILEGED, encoding="utf-8")
            patch.setenv("PYTHONPATH", str(home))
        with serve(home / "source", home / "workspace", **settings) as server:
            patch.undo()
            yield Desktop(home, server.client)


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    with desktop_in(tmp_path_factory.mktemp("desktop") / "Ann [work].zip") as desktop:
        yield desktop


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    places = {"host_source_dir": "/Users/ann/app/source", "host_exports_dir": "/Users/ann/app/workspace/exports"}
    with desktop_in(tmp_path_factory.mktemp("container"), **places) as desktop:
        yield desktop


@contextmanager
def closed(folder, mode=0):
    folder.chmod(mode)
    try:
        yield
    finally:
        folder.chmod(0o755)


@linux_only
def test_a_closed_folder_fails_the_globs_that_could_match_in_it(desktop):
    for name, amount in {"years/top.csv": 1, "years/2024/a.csv": 20, "years/2025/a.csv": 300}.items():
        desktop.write(name, amount)
    with closed(desktop.source / "years/2025"):
        for path in ("years/**/*.csv", "years/*/a.csv", "years/2025/*.csv", "years/2025/a.csv"):
            for tool, more in (("import_source", {}), ("inspect_source", {}), ("query_file", {"sql": "FROM data"})):
                message = desktop.failure("source_unreadable", tool, path=path, **more)
                assert "'years/2025'" in message
                assert "permission is lacking" in message
        assert desktop.total("years/*.csv") == 1
        assert desktop.total("years/*4/*.csv") == 20
        listing = desktop.call("list_sources", pattern="years/")
        assert listing["count"] == 2
        assert "years/2025/" in listing["note"]
    assert desktop.total("years/**/*.csv") == 321


@linux_only
def test_a_glob_fails_on_files_that_it_can_name_but_not_reach(desktop):
    desktop.write("linked/a.csv", 1)
    (desktop.source / "linked/b.csv").symlink_to(desktop.write("vault/b.csv", 2))
    with closed(desktop.source / "vault", 0o444):
        for path in ("linked/*.csv", "vault/*.csv"):
            desktop.failure("source_unreadable", "import_source", path=path)
    assert desktop.total("linked/*.csv") == 3


@linux_only
def test_a_closed_source_folder_is_not_called_empty(desktop):
    desktop.write("plain.csv", 1)
    with closed(desktop.source):
        for tool, path in (("list_sources", None), ("import_source", "plain.csv"), ("import_source", "*.csv")):
            message = desktop.failure("source_unreadable", tool, **({"path": path} if path else {}))
            assert f"'{desktop.source}': permission is lacking" in message


def test_a_glob_ignores_case(desktop):
    for name, amount in {"cased/m_jan.csv": 1, "cased/M_FEB.CSV": 20, "cased/old/M_Mar.Csv": 300}.items():
        desktop.write(name, amount)
    assert desktop.total("cased/**/m_mar.csv") == 300
    assert desktop.total("cased/m_*.csv") == 21
    assert "part_of" in desktop.call("list_sources", pattern="m_feb")["sources"][0]


@pytest.mark.parametrize(
    ("glob", "fitting"),
    [
        ("*.csv", ["a.csv"]),
        ("**/*.csv", ["a.csv", "x/a.csv", "X/a.csv", "x/y/a.csv", "[x]/a.csv"]),
        ("x/**", ["x/a.csv", "x/y/a.csv"]),
        ("x/**/**/y/?.CSV", ["x/y/a.csv"]),
        ("[x]/a.csv", ["x/a.csv", "X/a.csv", "[x]/a.csv"]),
    ],
)
def test_what_a_glob_fits(glob, fitting):
    assert [path for path in ("a.csv", "x/a.csv", "X/a.csv", "x/y/a.csv", "[x]/a.csv") if fits(path, glob)] == fitting


def test_what_programs_leave_behind_is_no_source(desktop):
    desktop.write("cluttered/jan.csv", 1)
    desktop.write("cluttered/~draft.csv", 20)
    clutter = ["~$jan.xlsx", "Thumbs.db", "DESKTOP.INI", ".~lock.jan.csv#", "__MACOSX/jan.csv", "$RECYCLE.BIN/a.csv"]
    with zipfile.ZipFile(desktop.source / "packed.zip", "w") as archive:
        archive.writestr("jan.csv", "item,amount\nx,7\n")
        for name in clutter:
            archive.write(desktop.write(f"cluttered/{name}", 5000), name)
    assert desktop.listed("cluttered/") == ["cluttered/jan.csv", "cluttered/~draft.csv"]
    assert codes(desktop.call("import_source", path="cluttered/**/*")) == set()
    assert desktop.total("cluttered/**/*") == 21
    assert desktop.total("packed.zip") == 7


@pytest.mark.parametrize(("stored", "typed", "amount"), [("NFD", "NFC", 1), ("NFC", "NFD", 2)])
def test_a_name_matches_in_either_unicode_form(desktop, stored, typed, amount):
    def spelled(form, name):
        return unicodedata.normalize(form, f"{stored}/année/{name}")

    file = spelled(stored, "café 한글.csv")
    desktop.write(file, amount)
    assert desktop.listed(spelled(typed, "café")) == [file]
    assert desktop.total(spelled(typed, "café 한글.csv")) == amount
    assert {desktop.remembered(spelled(form, "café 한글.csv")) for form in (stored, typed)} == {file}
    for glob in ("café*.csv", "caf? ??.csv"):
        assert desktop.total(spelled(typed, glob)) == amount
        assert desktop.remembered(spelled(typed, glob)) == desktop.remembered(spelled(stored, glob))

    with zipfile.ZipFile(desktop.source / f"{stored}.zip", "w") as archive:
        archive.writestr("other.csv", "item,amount\nx,0\n")
        archive.writestr(file, "item,amount\nx,9\n")
    member = f"{stored}.zip/" + spelled(typed, "café 한글.csv")
    assert desktop.call("inspect_source", path=member)["rows"] == [["x", "9"]]


@linux_only
def test_of_two_names_that_differ_only_in_form_the_exact_one_is_read(desktop):
    amounts = {"twins/\u00e9.csv": 41, "twins/e\u0301.csv": 42}
    for name, amount in amounts.items():
        desktop.write(name, amount)
    assert {name: desktop.total(name) for name in amounts} == amounts


def test_a_glob_names_a_linked_folder_that_it_does_not_enter(desktop):
    desktop.write("eras/2024/a.csv", 1)
    (desktop.source / "eras/2025").symlink_to(desktop.write("archive/a.csv", 2).parent)
    result = desktop.call("import_source", path="eras/*/a.csv")
    assert (result["row_count"], "'eras/2025'" in message(result, "uneven_files")) == (1, True)
    assert not codes(desktop.call("inspect_source", path="eras/2024/*.csv"))


def test_an_absolute_path_inside_the_source_folder_is_its_relative_path(desktop):
    desktop.write("whole/a.csv", 51)
    (desktop.home / "shortcut").symlink_to(desktop.source)
    assert desktop.call("list_sources")["folder"] == str(desktop.source)
    for start in (desktop.source, "~/source", desktop.home / "shortcut"):
        assert desktop.total(f"{start}/whole/a.csv") == 51
        assert [desktop.remembered(f"{start}/whole/{name}") for name in ("a.csv", "*")] == ["whole/a.csv", "whole/*"]
        assert desktop.listed(f"{start}/whole") == ["whole/a.csv"]
    with zipfile.ZipFile(desktop.source / "whole.zip", "w") as archive:
        archive.writestr("a.csv", "item,amount\nx,52\n")
    assert desktop.call("inspect_source", path=f"{desktop.source}/whole.zip/a.csv")["rows"] == [["x", "52"]]
    for path in ("~/a.csv", f"{desktop.home}/a.csv", "../a.csv", ".a.csv"):
        assert f"'{desktop.source}'" in desktop.failure("path_not_allowed", "import_source", path=path)


def test_a_written_file_is_where_its_path_says_and_can_be_read_by_it(desktop):
    desktop.write("written.csv", 61, 62)
    exports = desktop.home / "workspace/exports"
    exported = desktop.call("export_query", sql="SELECT 'x' AS item, 63 AS amount", file_name=f"{exports}/out.csv")
    transformed = desktop.call("transform_table", table="written.csv", file_name="out.parquet", confirm=True)
    drawn = desktop.call("plot_query", sql="SELECT 'x' AS item, 1 AS amount", file_name=f"{exports}/out.svg")
    for result, name in ((exported, "out.csv"), (transformed, "out.parquet"), (drawn, "out.svg")):
        assert result["path"] == str(exports / name)
        assert Path(result["path"]).stat().st_size == result["file_size_bytes"]
    assert (desktop.total(exported["path"]), desktop.total(transformed["path"])) == (63, 123)
    assert desktop.remembered(transformed["path"]) == "exports/out.parquet"
    desktop.failure("source_not_found", "import_source", path=f"{exports}/absent.csv")

    desktop.write("exports/out.csv", 64)
    assert (desktop.total(exported["path"]), desktop.total("exports/out.csv")) == (63, 64)


@pytest.mark.slow
def test_in_a_container_the_places_are_the_hosts(container):
    container.write("a.csv", 71)
    assert container.call("list_sources")["folder"] == "/Users/ann/app/source"
    for start in ("/Users/ann/app/source", "~/app/source", container.source):
        assert (container.total(f"{start}/a.csv"), container.remembered(f"{start}/a.csv")) == (71, "a.csv")
    exported = container.call("export_query", sql="SELECT 'x' AS item, 72 AS amount", file_name="out.csv")
    assert exported["path"] == "/Users/ann/app/workspace/exports/out.csv"
    assert container.total(exported["path"]) == 72
    for code, path in (("path_not_allowed", "/Users/ann/a.csv"), ("source_not_found", "absent.csv")):
        assert "'/Users/ann/app/source'" in container.failure(code, "import_source", path=path)


@pytest.mark.parametrize(
    ("host", "shown", "typed"),
    [
        (r"C:\Users\Ann\app/source", r"C:\Users\Ann\app\source\A.csv", "c:/users/ann/app/source/A.csv"),
        (r"C:\Users\Ann\source", r"C:\Users\Ann\source\A.csv", r"~\source\A.csv"),
        ("./source", "./source/A.csv", "./source/A.csv"),
    ],
)
def test_a_hosts_path_may_be_windows_or_relative(tmp_path, host, shown, typed):
    folder = Folder(tmp_path, host)
    assert (folder.shown("A.csv"), folder.within(shown), folder.within(typed)) == (shown, "A.csv", "A.csv")
    assert (folder.within(f"{host}_other/A.csv"), folder.within("source/A.csv")) == (None, None)


def test_a_file_is_listed_with_the_table_from_its_own_path(desktop):
    def listing():
        sources = desktop.call("list_sources", pattern="own/")["sources"]
        return [(source.get("table"), source.get("changed_since_import_as")) for source in sources]

    for name, amount in (("first", 81), ("second", 82)):
        desktop.call("import_source", path=str(desktop.write(f"own/{name}.csv", amount)))
    desktop.write("own/second.csv", 81)
    assert listing() == [("first", None), ("first", "second")]
    desktop.call("import_source", path="own/second.csv", table="second", replace=True)
    assert listing() == [("first", None), ("second", None)]


LOCKED = """
locked = true
[connections.files]
path = "other data/*.csv"
[queries.followed]
description = "Follows a file."
source = "absent.csv"
sql = "SELECT * FROM absent"
[queries.connected]
description = "Reads a connection."
connection = "files"
sql = "SELECT * FROM data"
[queries.stored]
description = "Reads the workspace."
sql = "SELECT * FROM sales"
"""


def test_a_locked_server_shows_no_absolute_path(tmp_path, make_project):
    root = tmp_path / "Ann Lee"
    (root / "other data").mkdir(parents=True)
    (root / "other data/a.csv").write_text("a,b\n1,x\n", encoding="utf-8")
    with client_for(root, LOCKED) as client:
        project = make_project(root, queries=root / "queries.toml")
        (root / "other data/a.csv").unlink()
        errors = [error_of(client, tool) for tool in ("followed", "connected")]
        with fails("source_not_found", "'…/source'"):
            project.api.call("followed")
        (root / "workspace/databases").mkdir(parents=True, exist_ok=True)
        (root / "workspace/databases/main.sqlite").write_bytes(b"not a database" * 100)
        errors.append(error_of(client, "stored"))
    assert [error["code"] for error in errors] == ["source_not_found", "source_not_found", "workspace_error"]
    for error in errors:
        assert "…/" in error["message"]
        assert tmp_path.name not in error["message"]


def test_only_paths_are_cut_from_a_locked_servers_errors(tmp_path):
    def shown(message):
        config = Config(tmp_path / "source", tmp_path / "workspace")
        return without_absolute_paths(TabuliteError("sql_error", message), config).message

    assert shown(f'Cannot open "{tmp_path}/a b/c.db" or {tmp_path}/d.db.') == 'Cannot open "…/c.db" or …/d.db.'
    assert shown(r"Cannot open 'C:\Users\Ann Lee\c.db'.") == "Cannot open '…/c.db'."
    kept = "Use a / b, '%d/%m/%Y', '**/', '/api/v1/orders', s3://bucket/a/b or exports/a.csv."
    assert shown(kept) == kept
