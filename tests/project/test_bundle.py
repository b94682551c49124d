"""The bundle's manifest is true of the server. `make bundle-check` runs the bundle itself."""

import sys
import tomllib

import pytest
from mcp import StdioServerParameters

from scripts import bundle
from scripts.job import SAMPLES, newcomers_environment, through_sdk
from tabulite_mcp.common.version import VERSION


@pytest.mark.slow
def test_the_manifests_arguments_start_a_server_with_its_tools(tmp_path):
    manifest = bundle.manifest()
    ((key, asked),) = manifest["user_config"].items()
    assert (asked["type"], asked["required"], manifest["version"]) == ("directory", True, VERSION)
    entry, arguments = manifest["server"]["entry_point"], manifest["server"]["mcp_config"]["args"]
    flags = [flag.replace(f"${{user_config.{key}}}", str(SAMPLES)) for flag in arguments[arguments.index(entry) + 1 :]]
    environment = newcomers_environment(tmp_path / "home")
    server = StdioServerParameters(command=sys.executable, args=[entry, *flags], env=environment, cwd=bundle.PARTS)
    listing, sources = through_sdk(server, [("list_sources", {})])
    assert [tool["name"] for tool in listing["tools"]] == [tool["name"] for tool in manifest["tools"]]
    assert "sales.csv" in sources["content"][0]["text"]
    assert (tmp_path / "home/Tabulite/workspace").is_dir()


def test_the_project_takes_tabulite_from_its_own_wheel_and_never_by_name():
    project = tomllib.loads(bundle.project("own.whl"))
    (requirement,) = project["project"]["dependencies"]
    name, _, extras = requirement.partition("[")
    assert (project["tool"]["uv"]["sources"][name], extras) == ({"path": "own.whl"}, "charts]")
