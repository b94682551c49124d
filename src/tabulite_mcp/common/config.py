"""Settings, read once into one frozen object."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tabulite_mcp.common.addresses import Address, read_addresses
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.folders import Folder, prefix_of
from tabulite_mcp.common.globs import composed

_WORKSPACE_CONTENTS = {"databases", "catalog.sqlite", "exports", ".tmp"}

SourceDirs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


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
    host_source_dir: str | None = None
    host_exports_dir: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    further_sources: tuple[Folder, ...] = ()  # The source folders after the first.
    connections: dict[str, Address] = field(default_factory=dict, hash=False)  # The database servers, by name.

    @property
    def source(self) -> Folder:
        return Folder(self.source_dir, self.host_source_dir)

    @property
    def sources(self) -> tuple[Folder, ...]:
        return (self.source, *self.further_sources)

    @property
    def exports(self) -> Folder:
        return Folder((self.workspace_dir / "exports").resolve(), self.host_exports_dir, "exports/", "exports")

    def folder_of(self, path: str) -> Folder:
        """The folder that a caller's path is in: the exports folder or one of the source folders.

        An export can be named by its `path` or by its `relative_path`.
        """
        exports = self.exports
        name = exports.within(path)
        if self._is_export(path if name is None else exports.prefix + name):
            return exports
        if name is not None and self.source.within(path) is None:
            # Here `exports/NAME` would be looked up in the source folder, so a table must remember the full path.
            return replace(exports, prefix=f"{exports.path.as_posix()}/")
        further = self.further_source_of(path)
        if further and os.path.lexists(self.source_dir / further.prefix.rstrip("/")):
            raise TabuliteError(
                "path_not_allowed",
                f"'{further.prefix}' stands for '{further.shown()}', but the first source folder has an entry of that "
                "name too. Ask the user to rename that entry.",
            )
        return further or self.source

    def further_source_of(self, path: str) -> Folder | None:
        """The further source folder that `path` names by its prefix, or by its place if that is not in the first."""
        for folder in self.further_sources:
            if f"{path}/".startswith(folder.prefix):
                return folder
        holding = [folder for folder in self.further_sources if folder.within(path) is not None]
        if not holding or self.source.within(path) is not None:
            return None
        return max(holding, key=lambda folder: len(folder.path.parts))

    def _is_export(self, path: str) -> bool:
        """Whether `path` is `exports/NAME` for an existing export, and the source folder has no such file."""
        if not re.fullmatch(r"exports/[^/\\]+", path) or os.path.lexists(self.source_dir / path):
            return False
        files = (self.workspace_dir / name for name in (path, composed(path)))
        return any(os.path.isfile(file) and not file.is_symlink() for file in files)  # noqa: PTH113 (it never raises)


def _parse_amount(text: str, units: Mapping[str, int], least: float) -> float:
    """A number times its unit: `2m` gives 120 if `units` maps `m` to 60. Raises ValueError below `least`."""
    match = re.fullmatch(r"([0-9.]+) *([a-z]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise ValueError(text)
    value = float(match[1]) * units[match[2]]
    if not least <= value < math.inf:
        raise ValueError(text)
    return value


def _whole_number_parser(least: int) -> Callable[[str], int]:
    return lambda text: int(_parse_amount(str(int(text)), {"": 1}, least))


def parse_seconds(text: str) -> float:
    return _parse_amount(text, {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}, 0.001)


def _parse_size(text: str) -> int:
    units = {"": 1, "b": 1}
    for power, letter in enumerate("kmgt", start=1):
        units |= dict.fromkeys((letter, f"{letter}b", f"{letter}ib"), 1024**power)
    return int(_parse_amount(text, units, 64 << 20))


def _parse_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def _parse_host_names(text: str) -> tuple[str, ...]:
    names = _parse_list(text.lower())
    if not all(re.fullmatch(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]", name) for name in names):
        raise ValueError(text)
    return names


def _parse_acceleration(text: str) -> str:
    if (mode := text.strip().lower()) not in ("auto", "always", "off"):
        raise ValueError(text)
    return mode


# For each setting: the parser of its `TABULITE_*` variable, and what an error says that it should hold. The source,
# workspace and queries paths are read in `load_config`.
_SETTINGS: dict[str, tuple[Callable[[str], object], str]] = {
    "max_rows": (_whole_number_parser(1), "a whole number from 1 up"),
    "max_result_chars": (_whole_number_parser(500), "a whole number from 500 up"),
    "query_timeout": (parse_seconds, "a time such as 30, 30s or 2m"),
    "export_timeout": (parse_seconds, "a time such as 3600, 20m or 1h"),
    "null_markers": (_parse_list, "a comma-separated list"),
    "memory_limit": (_parse_size, "a size from 64MB up, such as 512MB or 2GB"),
    "accelerate": (_parse_acceleration, "auto, always or off"),
    "host_source_dir": (str.strip, "a path"),
    "host_exports_dir": (str.strip, "a path"),
    "allowed_hosts": (
        _parse_host_names,
        "comma-separated names such as host.docker.internal, with no scheme, port or *",
    ),
}


def load_config(
    source_dir: SourceDirs | None = None,
    workspace_dir: str | os.PathLike[str] | None = None,
    environ: Mapping[str, str] = os.environ,
    queries: str | None = None,
    connect: Sequence[str] | None = None,
) -> Config:
    """Arguments win over `TABULITE_*` variables, and those over the defaults."""
    values: dict[str, Any] = {}
    for name, (parse, expected) in _SETTINGS.items():
        variable = f"TABULITE_{name.upper()}"
        text = environ.get(variable)
        # An empty variable counts as unset, except that an empty TABULITE_NULL_MARKERS means "no markers".
        if text is None or (not text.strip() and name != "null_markers"):
            continue
        try:
            values[name] = parse(text)
        except ValueError:
            raise TabuliteError("invalid_setting", f"{variable} is '{text}'. Set it to {expected}.") from None

    if file := queries or environ.get("TABULITE_QUERIES"):
        values["queries"] = Path(file).expanduser().resolve()
    values["connections"] = read_addresses(
        connect or environ.get("TABULITE_CONNECTIONS", "").split(), values.get("queries")
    )
    sources = _places(source_dir) or _places(_split_folders(environ.get("TABULITE_SOURCE_DIR", "")))
    source = sources[0] if sources else None
    values["further_sources"] = _further_sources(sources[1:])
    (workspace,) = _places(workspace_dir or environ.get("TABULITE_WORKSPACE_DIR")) or [
        _default_folder("workspace", source)
    ]
    if "?" in str(workspace).removeprefix(workspace.drive):  # DuckDB reads it as the start of a URL's query.
        raise TabuliteError("invalid_setting", f"The workspace's path, {workspace}, holds a '?'. Choose another.")
    return Config(source or _default_folder("source", None), workspace, **values)


def _places(given: SourceDirs | None) -> list[Path]:
    """The real places of the folders that are given, each once."""
    folders = [given] if isinstance(given, str | os.PathLike) else given or []
    return list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders if folder))


def _split_folders(text: str) -> list[str]:
    """Absolute paths joined as in PATH. Any other text is one folder, whose name may hold the separator."""
    parts = text.split(os.pathsep)
    are_absolute = all(Path(part).is_absolute() or Path(part).parts[:1] == ("~",) for part in parts)
    return parts if are_absolute and not os.path.lexists(text) else [text]


def _further_sources(places: list[Path]) -> tuple[Folder, ...]:
    by_prefix: dict[str, Path] = {}
    for place in places:
        if (other := by_prefix.setdefault(prefix_of(place), place)) != place:
            message = f"The source folders {other} and {place} would get the same prefix. Rename one."
            raise TabuliteError("invalid_setting", message)
    return tuple(Folder(place, prefix=prefix) for prefix, place in by_prefix.items())


def _default_folder(name: str, chosen_source: Path | None) -> Path:
    """The default source or workspace folder: `./NAME` if the current folder is set up for us, else `~/Tabulite/NAME`.

    Clients start servers in arbitrary folders, such as a user's project, which we must not write to.
    """
    here = Path("source")
    is_ours = here.is_dir() and (chosen_source in (None, here.resolve()) or _is_workspace(Path("workspace")))
    folder = (Path.cwd() if is_ours else Path.home() / "Tabulite") / name
    with suppress(OSError):  # Create it now, since messages tell the user to put files there.
        folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def _is_workspace(folder: Path) -> bool:
    """Whether the folder is a workspace: it holds some of our files, or is empty, as a new workspace is."""
    try:
        names = {entry.name for entry in folder.iterdir()}
    except OSError:
        return False
    return not names or not names.isdisjoint(_WORKSPACE_CONTENTS)
