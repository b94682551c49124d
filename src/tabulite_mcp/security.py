"""Paths: callers name files only inside the source and export folders."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from operator import attrgetter
from pathlib import Path, PurePosixPath, PureWindowsPath

from tabulite_mcp import formats
from tabulite_mcp.errors import TabuliteError, did_you_mean
from tabulite_mcp.limits import MAX_PATH_CHARS

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)
_MAX_STEM_BYTES = 180
_JUNCTION_TAG = 0xA0000003


def printable(path: str) -> str:
    """A path as callers see it. Bytes of a file name that are not UTF-8 become `\\xNN`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _on_disk(path: str) -> str:
    """The inverse of `printable`."""
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda match: bytes([int(match[1], 16)]), path.encode())
    return os.fsdecode(raw)


def require_short(path: str) -> None:
    if len(path) > MAX_PATH_CHARS:
        message = f"A path or pattern has more than the limit of {MAX_PATH_CHARS} characters. Give a shorter one."
        raise TabuliteError("limit_exceeded", message)


def _refuse_escape(path: str, folder: str) -> None:
    require_short(path)
    windows = PureWindowsPath(path)
    if "\0" in path or windows.root or ".." in windows.parts or Path(path).drive:
        raise TabuliteError(
            "path_not_allowed",
            f"'{path}' is not inside the {folder} folder. Give a relative name, without '..'.",
        )


def walk_sources(root: Path, within: str = "") -> Iterator[tuple[str, str]]:
    """Each visible file under `root` by its relative and its full path, in a stable order.

    Folders that neither lead to the relative folder `within` nor lie in it are passed over.
    """
    pending = [("", str(root))]
    while pending:
        above, folder = pending.pop()
        subfolders = []
        for entry in _visible_entries(folder):
            path = above + printable(entry.name)
            with suppress(OSError):  # A loop of links, or one to a place that may not be seen.
                if entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                    if f"{path}/".startswith(within) or within.startswith(f"{path}/"):
                        subfolders.append((f"{path}/", entry.path))
                elif entry.is_file() and (not entry.is_symlink() or _is_visible(root, Path(entry).resolve())):
                    yield path, entry.path
        pending += reversed(subfolders)


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder, which does not count as a symlink."""
    return sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION_TAG


def _visible_entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not entry.name.startswith(".")), key=attrgetter("name"))
    return []


def _is_visible(root: Path, resolved: Path) -> bool:
    return resolved.is_relative_to(root) and not any(part.startswith(".") for part in resolved.relative_to(root).parts)


def locate_source(root: Path, path: str) -> Path | None:
    """The regular file that `path` names under `root`, if there is one."""
    _refuse_escape(path, "source")
    try:
        file = (root / (path if os.path.lexists(root / path) else _on_disk(path))).resolve()
        if not _is_visible(root, file):
            raise TabuliteError(
                "path_not_allowed",
                f"'{path}' is hidden or leads outside the source folder. Copy the file into that folder "
                "under a name that does not start with a dot.",
            )
        return file if file.is_file() else None
    except (OSError, RuntimeError, ValueError):  # A name too long, a loop of links, a lone surrogate.
        return None


def resolve_source(root: Path, path: str) -> tuple[str, Path]:
    """The canonical relative path and the file for `path`, or an error that suggests another."""
    if file := locate_source(root, path):
        return PurePosixPath(path).as_posix(), file
    advice = f"Put it in {printable(str(root))}, or call list_sources to see the files."
    hint = did_you_mean(path, (name for name, _ in walk_sources(root)), advice)
    raise TabuliteError(
        "source_not_found", f"No file '{path}' in the source folder. {hint} An export is 'exports/NAME'."
    )


def is_glob(path: str) -> bool:
    return any(char in path for char in "*?[")


def fits(path: str, pattern: Sequence[str]) -> bool:
    """Whether a path fits a glob, in which `*` stays within one folder and `**` stands for any number of them."""
    parts, reached = path.split("/"), {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(parts) and (parts[at] == step or fnmatchcase(parts[at], step))
            }
        if not reached:
            return False
    return len(parts) in reached


def _matching(root: Path, path: str) -> list[tuple[str, Path]]:
    """The visible files that match a glob, sorted."""
    pattern = PurePosixPath(path).parts
    fixed = "".join(f"{step}/" for step in takewhile(lambda step: not is_glob(step), pattern))
    if found := sorted((name, file) for name, file in walk_sources(root, fixed) if fits(name, pattern)):
        return [(name, Path(file)) for name, file in found]
    raise TabuliteError(
        "source_not_found",
        f"No file in the source folder matches '{path}'. '*' stays within one folder, and '**/' goes into "
        "subfolders. Call list_sources to see the files.",
    )


@dataclass(frozen=True)
class Source:
    """What one table is read from: a file, or the files of a glob."""

    path: str
    files: list[tuple[str, Path]]
    is_glob: bool = False
    ignored: list[str] = field(default_factory=list)  # What the glob matches, but is in no readable format.

    def size(self) -> int:
        return sum(file.stat().st_size for _, file in self.files)


def find_source(root: Path, path: str) -> Source:
    """The file that `path` names or, if there is none, the files that match it as a glob."""
    if not is_glob(path) or locate_source(root, path):
        name, file = resolve_source(root, path)
        return Source(name, [(name, file)])
    files = _matching(root, path)
    readable = [(name, file) for name, file in files if formats.of_file(name)]
    ignored = [name for name, _ in files if not formats.of_file(name)]
    return Source(PurePosixPath(path).as_posix(), readable or files, True, ignored)


def split_member(root: Path, path: str, sheet: str | None) -> tuple[str, str | None]:
    """Reads `archive.zip/sales.csv` as the archive, with that member as its sheet."""
    require_short(path)
    for ending in re.finditer(r"\.zip/(?=.)", path, re.IGNORECASE):
        archive, member = path[: ending.end() - 1], path[ending.end() :]
        if locate_source(root, archive):
            return archive, member if sheet is None else f"{member}/{sheet}"
    return path, sheet


def safe_export_name(name: str) -> tuple[str, str]:
    """The stem and extension of `name`, reduced to what any file system and shell take as they are."""
    _refuse_escape(name, "exports")
    kept = (
        char if char in ".-" or unicodedata.category(char)[0] in "LMN" else "_"
        for char in unicodedata.normalize("NFC", name.strip())
    )
    stem, dot, extension = "".join(kept).rpartition(".")
    if not dot:
        stem, extension = extension, ""
    if extension.lower() == "gz" and "." in stem:
        stem, inner = stem.rsplit(".", 1)
        extension = f"{inner}.{extension}"
    stem = re.sub(r"[_.]{2,}", "_", stem).strip("._-")
    stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") or "export"
    return ("_" + stem if _DEVICE_NAME.match(stem) else stem), extension.lower()
