"""The settings that all our DuckDB connections share. The readers of files need them as the engines do."""

from pathlib import Path
from typing import Any


def duckdb_settings(spill: Path | None, threads: int, **others: Any) -> dict[str, Any]:
    """Such a connection fetches and loads no extension, reads no stored secret, and sees no Python variable."""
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
