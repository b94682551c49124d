"""More than one source folder."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from mcp import StdioServerParameters

from scripts.job import through_sdk
from tabulite_mcp import Tabulite, TabuliteError
from tabulite_mcp.common.config import load_config
from tabulite_mcp.tools.offering.locking import without_absolute_paths

FILES = ["main/a.csv", "main/My data/a.csv", "x/My data/a.csv", "y/My data/a.csv", "exports/a.csv", "x/secret.csv"]
FOLDERS = ["main", "x/My data", "y/My data", "exports"]


@pytest.fixture
def api(tmp_path):
    for number, name in enumerate(FILES):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"n\n{number}\n")
    with Tabulite([tmp_path / name for name in FOLDERS], tmp_path / "workspace") as api:
        yield api


def prefixes(api):
    return list(api.list_sources()["other_folders"])


def read(api, path):
    return api.query_file(path=path, sql="SELECT n FROM data")["rows"]


def test_each_file_has_one_path_whatever_the_order_of_the_folders(api, tmp_path):
    x, y, exports = prefixes(api)
    paths = [source["path"] for source in api.list_sources()["sources"]]
    assert paths == ["a.csv", "My data/a.csv", f"{x}a.csv", f"{y}a.csv", f"{exports}a.csv"]
    assert [read(api, path) for path in paths] == [[[str(number)]] for number in range(5)]
    assert api.import_source(str(tmp_path / FILES[3]))["source"] == f"{y}a.csv"
    assert [source["path"] for source in api.list_sources(str(tmp_path / FOLDERS[1]))["sources"]] == [f"{x}a.csv"]
    with Tabulite([tmp_path / name for name in ("main", "y/My data", "main", "gone")], tmp_path / "workspace") as other:
        assert read(other, f"{y}a.csv") == [["3"]]
        assert "no such folder" in other.list_sources()["note"]


def test_globs_archives_and_refreshing_keep_to_their_folder(api, tmp_path):
    x, folder = prefixes(api)[0], tmp_path / FOLDERS[1]
    assert api.import_source("**/*.csv", "first")["row_count"] == 2
    api.import_source(f"{x}*.csv", "further")
    parts = [source.get("part_of") for source in api.list_sources()["sources"]]
    assert parts == ["first", "first", "further", None, None]
    (folder / "a.csv").write_text("n\n77\n")
    assert [warning["code"] for warning in api.query_sql("SELECT n FROM further")["warnings"]] == ["stale_source"]
    api.refresh_tables()
    assert api.query_sql("SELECT n, source_file FROM further")["rows"] == [["77", f"{x}a.csv"]]
    with zipfile.ZipFile(folder / "z.zip", "w") as archive:
        archive.writestr("inner.csv", "n\n8\n")
    assert api.import_source(f"{x}z.zip/inner.csv")["source"] == f"{x}z.zip"


def test_no_path_leaves_its_folder_or_means_two_files(api, tmp_path):
    x, secret = prefixes(api)[0], tmp_path / "x/secret.csv"
    (tmp_path / FOLDERS[1] / "out.csv").symlink_to(secret)
    (tmp_path / FOLDERS[1] / "across.csv").symlink_to(tmp_path / "main/a.csv")

    def refusal(path):
        with pytest.raises(TabuliteError) as caught:
            api.import_source(path)
        assert caught.value.code == "path_not_allowed"
        return caught.value

    config = load_config([tmp_path / name for name in FOLDERS], tmp_path / "workspace")
    for rest in ("../secret.csv", "../*.csv", "out.csv", "across.csv"):
        assert "'…/My data'" in without_absolute_paths(refusal(x + rest), config).message
    refusal(str(secret))
    refusal(f"{x}{secret}")
    (tmp_path / "main" / x).mkdir()
    assert "rename" in refusal(f"{x}a.csv").message


def test_the_variable_names_several_folders_only_when_it_cannot_name_one(tmp_path):
    def folders(text):
        return [folder.path for folder in load_config(None, tmp_path, {"TABULITE_SOURCE_DIR": text}).sources]

    assert folders(f"{tmp_path / 'a'}{os.pathsep}{tmp_path / 'b'}") == [tmp_path / "a", tmp_path / "b"]
    assert folders(f"{tmp_path / 'a'}{os.pathsep}b") == [tmp_path / f"a{os.pathsep}b"]


def test_the_command_takes_the_flag_twice(api, tmp_path):
    flags = [f"--source={tmp_path / name}" for name in FOLDERS[:2]] + [f"--workspace={tmp_path / 'workspace'}"]
    path = f"{prefixes(api)[0]}a.csv"
    command = [sys.executable, "-c", "from tabulite_mcp.cli import main; main()", "import", path, "--json", *flags]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["source"] == path


@pytest.mark.slow
def test_the_server_takes_several_folders_after_one_flag_and_the_flag_twice(api, tmp_path):
    flags = ["--source", *FOLDERS[:3], "--source", FOLDERS[3], "--workspace", "workspace", "--stdio"]
    server = StdioServerParameters(command=sys.executable, args=["-m", "tabulite_mcp.server", *flags], cwd=tmp_path)
    _, listed = through_sdk(server, [("list_sources", {})])
    assert json.loads(listed["content"][0]["text"]) == api.list_sources()
