"""Settings, read once into one frozen object."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tabulite_mcp.errors import TabuliteError


@dataclass(frozen=True)
class Config:
    source_dir: Path
    workspace_dir: Path
    max_rows: int = 1000
    max_result_chars: int = 10_000
    query_timeout: float = 30.0
    export_timeout: float = 3600.0
    null_markers: tuple[str, ...] = ("NULL", "null", "N/A", "NA")
    memory_limit: int = 1 << 30
    accelerate: str = "auto"
    queries: Path | None = None

    def folder_of(self, path: str) -> Path:
        """The folder that a caller's path is relative to. An export can be read by the path that its result gave."""
        export = self.workspace_dir / path
        is_export = re.fullmatch(r"exports/[^/\\]+", path) and os.path.isfile(export) and not export.is_symlink()  # noqa: PTH113
        return self.workspace_dir if is_export and not os.path.lexists(self.source_dir / path) else self.source_dir

    def to_json(self) -> dict[str, Any]:
        return {name: str(value) if isinstance(value, Path) else value for name, value in asdict(self).items()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Config":
        paths = {name: Path(values[name]) for name in ("source_dir", "workspace_dir", "queries") if values[name]}
        values = values | paths | {"null_markers": tuple(values["null_markers"])}
        return cls(**values)


def _amount(text: str, units: Mapping[str, int], least: float) -> float:
    match = re.fullmatch(r"([0-9.]+) *([a-z]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise ValueError(text)
    value = float(match[1]) * units[match[2]]
    if not least <= value < math.inf:
        raise ValueError(text)
    return value


def _whole(least: int) -> Callable[[str], int]:
    return lambda text: int(_amount(str(int(text)), {"": 1}, least))


def parse_seconds(text: str) -> float:
    return _amount(text, {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}, 0.001)


def _size(text: str) -> int:
    units = {"": 1, "b": 1}
    for power, letter in enumerate("kmgt", start=1):
        units |= dict.fromkeys((letter, f"{letter}b", f"{letter}ib"), 1024**power)
    return int(_amount(text, units, 64 << 20))


def _markers(text: str) -> tuple[str, ...]:
    return tuple(marker.strip() for marker in text.split(",") if marker.strip())


def _acceleration(text: str) -> str:
    if (mode := text.strip().lower()) not in ("auto", "always", "off"):
        raise ValueError(text)
    return mode


# Each field of Config but the paths: how its variable is parsed, and what it should hold.
_SETTINGS: dict[str, tuple[Callable[[str], object], str]] = {
    "max_rows": (_whole(1), "a whole number from 1 up"),
    "max_result_chars": (_whole(500), "a whole number from 500 up"),
    "query_timeout": (parse_seconds, "a time such as 30, 30s or 2m"),
    "export_timeout": (parse_seconds, "a time such as 3600, 20m or 1h"),
    "null_markers": (_markers, "a comma-separated list"),
    "memory_limit": (_size, "a size from 64MB up, such as 512MB or 2GB"),
    "accelerate": (_acceleration, "auto, always or off"),
}


def load_config(
    source_dir: str | os.PathLike[str] | None = None,
    workspace_dir: str | os.PathLike[str] | None = None,
    environ: Mapping[str, str] = os.environ,
    queries: str | None = None,
) -> Config:
    """Arguments win over `TABULITE_*` variables, and those over the defaults."""
    values: dict[str, Any] = {}
    for name, (parse, expected) in _SETTINGS.items():
        variable = f"TABULITE_{name.upper()}"
        text = environ.get(variable)
        # An empty variable is an unset one, except that an empty list of markers is a real choice.
        if text is None or (not text.strip() and name != "null_markers"):
            continue
        try:
            values[name] = parse(text)
        except ValueError:
            raise TabuliteError("invalid_setting", f"{variable} is '{text}'. Set it to {expected}.") from None

    def folder(given: str | os.PathLike[str] | None, name: str) -> Path:
        if chosen := given or environ.get(f"TABULITE_{name.upper()}_DIR"):
            return Path(chosen).expanduser().resolve()
        # Desktop clients start servers in arbitrary folders, which we must not write to.
        base = Path.cwd() if Path("source").is_dir() else Path.home() / "Tabulite"
        with suppress(OSError):  # So that a newcomer finds the folder that messages name.
            (base / name).mkdir(parents=True, exist_ok=True)
        return (base / name).resolve()

    if file := queries or environ.get("TABULITE_QUERIES"):
        values["queries"] = Path(file).expanduser().resolve()
    workspace = folder(workspace_dir, "workspace")
    if "?" in str(workspace).removeprefix(workspace.drive):  # DuckDB reads it as the start of a URL's query.
        raise TabuliteError("invalid_setting", f"The workspace's path, {workspace}, holds a '?'. Choose another.")
    return Config(folder(source_dir, "source"), workspace, **values)
