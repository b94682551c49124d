"""Settings and default folders."""

import pytest

from tabulite_mcp.common.config import load_config
from tests.support import fails


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("max_rows", "50", 50),
        ("max_rows", "", 1000),
        ("max_result_chars", "20000", 20_000),
        ("query_timeout", "2m", 120),
        ("query_timeout", "0.5", 0.5),
        ("export_timeout", "2 h", 7200),
        ("memory_limit", "512MB", 512 << 20),
        ("null_markers", "-, n/a", ("-", "n/a")),
        ("null_markers", "", ()),
        ("accelerate", "OFF", "off"),
        ("allowed_hosts", "Host.Docker.Internal, [fd00::1]", ("host.docker.internal", "[fd00::1]")),
        ("allowed_hosts", "", ()),
    ],
)
def test_a_setting_is_read(name, text, value):
    assert getattr(load_config(environ={f"TABULITE_{name.upper()}": text}), name) == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("MAX_ROWS", "0"),
        ("MAX_ROWS", "1.5"),
        ("MAX_RESULT_CHARS", "10"),
        ("QUERY_TIMEOUT", "-1"),
        ("QUERY_TIMEOUT", "nan"),
        ("MEMORY_LIMIT", "512"),
        ("ACCELERATE", "yes"),
        ("ALLOWED_HOSTS", "*"),
        ("ALLOWED_HOSTS", "http://host.docker.internal"),
        ("ALLOWED_HOSTS", "host.docker.internal:8000"),
    ],
)
def test_a_bad_setting_is_named(name, text):
    with fails("invalid_setting", f"TABULITE_{name}", text):
        load_config(environ={f"TABULITE_{name}": text})


def test_a_workspace_path_that_duckdb_cannot_use_is_refused(tmp_path):
    with fails("invalid_setting", "'?'"):
        load_config(workspace_dir=tmp_path / "why?" / "workspace", environ={})


def test_the_current_folder_is_used_only_if_it_has_a_source_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert load_config(environ={}).workspace_dir == tmp_path / "home/Tabulite/workspace"
    assert (tmp_path / "home/Tabulite/source").is_dir()
    (tmp_path / "source").mkdir()
    assert load_config(environ={}).workspace_dir == tmp_path / "workspace"


@pytest.mark.parametrize(
    ("source", "existing", "expected"),
    [
        ("data", None, "home/Tabulite/workspace"),
        ("data", "workspace/notes", "home/Tabulite/workspace"),
        ("data", "workspace/databases", "workspace"),
        ("data", "workspace", "workspace"),
        ("source", None, "workspace"),
    ],
)
def test_an_unrelated_source_folder_attracts_no_workspace(tmp_path, monkeypatch, source, existing, expected):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for folder in filter(None, ("source", existing)):
        (tmp_path / folder).mkdir(parents=True)
    assert load_config(source, environ={}).workspace_dir == tmp_path / expected
    assert load_config(environ={"TABULITE_SOURCE_DIR": source}).workspace_dir == tmp_path / expected
    assert (tmp_path / "workspace").exists() == bool(existing or source == "source")
