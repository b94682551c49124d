"""How a worker words a failure that it did not expect."""

import errno

import pytest

from tabulite_mcp.common.config import Config
from tabulite_mcp.worker.failures import reply_to_failure


@pytest.mark.parametrize("name", ["sales.csv", "allocated hours.csv", "quota exceeded.csv"])
def test_a_files_name_is_not_taken_for_the_cause(tmp_path, name):
    config = Config(tmp_path / "source", tmp_path / "workspace")
    error = PermissionError(errno.EACCES, "Permission denied", str(config.source_dir / name))
    assert reply_to_failure(error, config)["error"]["code"] == "source_unreadable"
