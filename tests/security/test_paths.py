"""Paths stay inside their folders."""

import os
import sys
from pathlib import PureWindowsPath

import pytest

from tabulite_mcp.common.results import dumps
from tabulite_mcp.common.sqltext import sqlite_uri
from tests.support import fails

TEXT = "a,b\n1,x\n"


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project()
    root = project.source.parent
    for folder in ("private", "source_other"):
        (root / folder).mkdir()
        (root / folder / "secret.csv").write_text(TEXT, encoding="utf-8")
    project.write("real/inside.csv", TEXT)
    project.write(".hidden/inside.csv", TEXT)
    for link, target in {
        "outward.csv": "../private/secret.csv",
        "sibling.csv": "../source_other/secret.csv",
        "outward": "../private",
        "to_hidden.csv": ".hidden/inside.csv",
        "inward.csv": "real/inside.csv",
        "loop.csv": "loop.csv",
    }.items():
        (project.source / link).symlink_to(target)
    return project


@pytest.mark.parametrize("tool", ["inspect_source", "import_source"])
@pytest.mark.parametrize(
    "path",
    [
        "../private/secret.csv",
        "real/../../private/secret.csv",
        "..\\private\\secret.csv",
        "{root}/private/secret.csv",
        "{root}/source_other/secret.csv",
        "{root}/source/../private/secret.csv",
        "{root}/source/outward/secret.csv",
        "{root}/source/.hidden/inside.csv",
        "{root}/workspace/catalog.sqlite",
        "{root}/workspace/exports/../catalog.sqlite",
        "{root}/*/secret.csv",
        "~/secret.csv",
        "C:\\data\\secret.csv",
        "outward.csv",
        "sibling.csv",
        "outward/secret.csv",
        "outward/absent.csv",
        ".hidden/inside.csv",
        "to_hidden.csv",
        "real/inside.csv\0",
    ],
)
def test_a_source_outside_the_folder_is_refused(shared, tool, path):
    with fails("path_not_allowed"):
        getattr(shared.api, tool)(path.format(root=shared.source.parent))


@pytest.mark.parametrize("path", ["", "real", "loop.csv", "real/inside.csv/x", pytest.param("x" * 4000, id="long")])
def test_what_is_no_file_is_not_found(shared, path):
    with fails("source_not_found"):
        shared.api.import_source(path)


def test_only_what_may_be_read_is_listed(shared):
    listed = {source["path"] for source in shared.api.list_sources()["sources"]}
    assert {path for path in listed if not path.startswith("odd/")} == {"inward.csv", "real/inside.csv"}
    assert shared.api.import_source("./inward.csv")["row_count"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
@pytest.mark.parametrize("name", [b"caf\xe9.csv", b"back\\xe9slash.csv", b"new\nline.csv", b"*[a]?.csv", b"it's.csv"])
def test_any_listed_name_can_be_imported(shared, name):
    tag = name.hex()
    shared.write(f"odd/{tag}/{os.fsdecode(name)}", f"a,b\n1,x{tag}\n")
    (source,) = shared.api.list_sources(tag)["sources"]
    assert "\ufffd" not in dumps(source)
    table = shared.api.import_source(source["path"])["table"]
    assert shared.rows(f"SELECT b FROM {table}") == [[f"x{tag}"]]


@pytest.mark.parametrize("name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{root}/out.csv", "C:\\out.csv"])
def test_an_export_outside_the_folder_is_refused(shared, name):
    with fails("path_not_allowed"):
        shared.api.export_query("SELECT 1", name.format(root=shared.source.parent))
    assert not list(shared.source.parent.rglob("*out.csv"))


def test_an_export_never_writes_through_a_link(shared):
    target = shared.source.parent / "private/planted.csv"
    (shared.workspace / "exports").mkdir(parents=True, exist_ok=True)
    (shared.workspace / "exports/link.csv").symlink_to(target)
    assert shared.api.export_query("SELECT 1", "link.csv")["file_name"] == "link_2.csv"
    assert not target.exists()


def test_folders_may_have_odd_names_and_the_source_is_never_written(make_project, tmp_path):
    project = make_project(tmp_path / "it's #1 [a=b] 100% é")
    assert project.load("data.csv", TEXT)["row_count"] == 1
    assert project.api.profile_column("data", "b")["max"] == "x"
    assert project.rows("SELECT b FROM data") == [["x"]]
    assert list(tmp_path.iterdir()) == [project.source.parent]
    assert [file.name for file in project.source.iterdir()] == ["data.csv"]


def test_a_windows_path_becomes_a_uri_without_a_host():
    assert sqlite_uri(PureWindowsPath(r"\\nas\share\a b.db")) == "file:////nas/share/a%20b.db"
    assert sqlite_uri(PureWindowsPath(r"C:\data\#1.db")) == "file:///C:/data/%231.db"
