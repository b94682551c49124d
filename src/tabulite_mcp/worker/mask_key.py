"""The workspace's own key for the `mask` step."""

import secrets
from pathlib import Path

from filelock import FileLock

from tabulite_mcp.common.workspace import Workspace


def mask_key(workspace: Workspace) -> bytes:
    """It is made on first use. Only that takes a lock, since the workspace may be read-only."""
    file = workspace.mask_key
    if not _has_text(file):
        with FileLock(file.with_name(".mask.lock")):
            if not _has_text(file):
                file.touch(0o600)
                file.write_text(secrets.token_hex(32), encoding="ascii")
    return file.read_bytes().strip()


def _has_text(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0
