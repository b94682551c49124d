"""The settings that all our DuckDB connections share. They are here because file readers and engines both use them."""

from pathlib import Path
from typing import Any


def duckdb_settings(spill: Path | None, threads: int, **others: Any) -> dict[str, Any]:
    """Settings under which DuckDB fetches and loads no extension, reads no stored secret, and sees no Python variable.

    `spill` is the folder for data that does not fit in memory. With None, DuckDB writes no temporary files.
    """
    return {
        "temp_directory": str(spill or ""),
        "threads": threads,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        "allow_persistent_secrets": False,
        "python_enable_replacements": False,
        **others,
    }
