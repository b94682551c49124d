"""Paths: callers name files only inside the source and export folders."""

import hashlib
import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from operator import attrgetter
from pathlib import Path, PureWindowsPath

from tabulite_mcp.common import formats
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.folders import Folder
from tabulite_mcp.common.globs import composed, fits, is_glob, steps_left
from tabulite_mcp.common.limits import MAX_PATH_CHARS

# Names that Windows reserves for devices, with any extension.
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)", re.IGNORECASE)
_MAX_STEM_BYTES = 180  # Leaves room for a suffix and an extension within the usual limit of 255.
_JUNCTION_TAG = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
# What programs leave among a user's files, besides the names that start with a dot.
_CLUTTER = re.compile(
    r"""
    ~\$.* | ~.*\.tmp                                            # Microsoft Office, while a document is open
    | (eh)?thumbs(_vista)?\.db | desktop\.ini | .*:zone\.identifier
    | \$recycle\.bin | system\ volume\ information              # Windows
    | __macosx | icon\r                                         # macOS
    | lost\+found | @eadir | \#recycle                          # Linux, and Synology's network drives
    """,
    re.IGNORECASE | re.VERBOSE,
)


def printable(path: str) -> str:
    """A path as callers see it. Bytes of a file name that are not UTF-8 become `\\xNN`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def _on_disk(path: str) -> str:
    """The inverse of `printable`."""
    raw = re.sub(rb"\\x([89a-f][0-9a-f])", lambda match: bytes([int(match[1], 16)]), path.encode())
    return os.fsdecode(raw)


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or is a program's and not the user's."""
    return name.startswith(".") or bool(_CLUTTER.fullmatch(name))


def require_short(path: str) -> None:
    if len(path) > MAX_PATH_CHARS:
        message = f"A path or pattern has more than the limit of {MAX_PATH_CHARS} characters. Give a shorter one."
        raise TabuliteError("limit_exceeded", message)


def _as_folder(root: Folder | Path) -> Folder:
    return root if isinstance(root, Folder) else Folder(root)


def _describe_folder(folder: Folder) -> str:
    return f"the {folder.role} folder, '{printable(folder.shown())}'"


def _leaves_folder(path: str) -> bool:
    """Whether a path is absolute, or has `..` or a NUL. Backslashes count as separators on every system."""
    windows = PureWindowsPath(path)
    return bool("\0" in path or windows.root or ".." in windows.parts or Path(path).drive)


def _path_parts(folder: Folder, path: str) -> tuple[str, ...]:
    """The names that lead from `folder` to `path`, which may be relative or absolute.

    Raises `path_not_allowed` if the text of the path leads outside. Links are checked later, by `_follow`.
    """
    require_short(path)
    rest = folder.within(path)
    # `~/x` means the home folder, unless `folder` really has an entry named `~`.
    is_elsewhere_at_home = rest is None and path.startswith(("~/", "~\\")) and not os.path.lexists(folder / "~")
    rest = path.removeprefix(folder.prefix) if rest is None else rest
    if is_elsewhere_at_home or _leaves_folder(rest):
        raise TabuliteError(
            "path_not_allowed",
            f"'{path}' is not inside {_describe_folder(folder)}. Give a path in that folder, without '..', or ask the "
            "user to put the file there.",
        )
    return Path(rest).parts


def unreadable_folder(folder: Folder, path: str, error: OSError) -> TabuliteError:
    """`path` is relative to `folder`, and empty for the folder itself."""
    place = f"the folder '{path.rstrip('/')}' in {_describe_folder(folder)}" if path else _describe_folder(folder)
    reason = "permission is lacking" if isinstance(error, PermissionError) else error.strerror
    return TabuliteError(
        "source_unreadable",
        f"Cannot read {place}: {reason}. Ask the user to let Tabulite read it, in the folder's permissions or, on "
        "macOS, under Privacy & Security.",
    )


@dataclass
class Skipped:
    """The folders that a walk could not enter, by their relative paths."""

    unreadable: dict[str, OSError] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)  # Not followed: one may lead outside, or in a circle.


def walk_sources(
    root: Path, skipped: Skipped | None = None, enters: Callable[[str], bool] = lambda path: True
) -> Iterator[tuple[str, str]]:
    """Each of the user's files under `root` by its relative and its full path, in a stable order.

    `enters` chooses the subfolders by their relative paths.
    """
    pending, skipped = [("", str(root))], skipped or Skipped()
    while pending:
        prefix, folder = pending.pop()
        try:
            with os.scandir(folder) as found:
                entries = sorted((entry for entry in found if not is_clutter(entry.name)), key=attrgetter("name"))
        except OSError as error:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                skipped.unreadable[prefix] = error
            continue
        subfolders = []
        for entry in entries:
            path = prefix + printable(entry.name)
            with suppress(OSError, RuntimeError):  # A loop of links.
                if entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                    if enters(path):
                        subfolders.append((f"{path}/", entry.path))
                elif (
                    not entry.is_symlink() or _is_inside_and_not_hidden(root, Path(entry).resolve())
                ) and _may_be_file(entry):
                    yield path, entry.path
                elif entry.is_dir() and enters(path):
                    skipped.links.append(path)
        pending += reversed(subfolders)


def walk_folder(folder: Folder, skipped: Skipped | None = None) -> Iterator[tuple[str, str]]:
    """As `walk_sources`, with the paths that callers use."""
    return ((folder.prefix + name, file) for name, file in walk_sources(folder.path, skipped))


def _may_be_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except PermissionError:  # A link into a closed folder. Reading it will say so.
        return True


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder, which does not count as a symlink."""
    return sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == _JUNCTION_TAG


def _is_inside_and_not_hidden(root: Path, resolved: Path) -> bool:
    return resolved.is_relative_to(root) and not any(part.startswith(".") for part in resolved.relative_to(root).parts)


def _stored_name(folder: Path, typed: str) -> str:
    """The name in `folder` that `typed` stands for, or `typed` if there is none.

    It may differ in Unicode form, and in case where the file system ignores case.
    """
    name = typed if os.path.lexists(folder / typed) else _on_disk(typed)
    other_case = name.swapcase()
    ignores_case = other_case != name and all(os.path.lexists(folder / each) for each in (name, other_case))
    # A name without accents has only one Unicode form, so there is no need to list the folder.
    if not ignores_case and composed(name) == unicodedata.normalize("NFD", name):
        return name

    def comparable(text: str) -> str:
        return composed(text.lower() if ignores_case else text)

    with suppress(OSError):
        alike = sorted(other for other in os.listdir(folder) if comparable(other) == comparable(name))  # noqa: PTH208
        if alike and name not in alike:
            return alike[0]
    return name


def _follow(folder: Folder, steps: Sequence[str], path: str) -> tuple[list[str], Path] | None:
    """Walk `steps` from `folder`, resolving links and refusing any step that is hidden or leads outside.

    Returns the steps as the disk spells them and the place they lead to, or None if nothing is there. `path` is for
    messages.
    """
    names: list[str] = []
    place = folder.path
    try:
        for step in steps:
            name = _stored_name(place, step)
            place = (place / name).resolve()
            if not _is_inside_and_not_hidden(folder.path, place):
                raise TabuliteError(
                    "path_not_allowed",
                    f"'{path}' is hidden or leads outside {_describe_folder(folder)}. Copy the file into that folder "
                    "under a name that does not start with a dot.",
                )
            place.stat()
            names.append(printable(name))
    except PermissionError as error:
        raise unreadable_folder(folder, "/".join(names), error) from None
    except (OSError, RuntimeError, ValueError):  # Nothing there, a loop of links, a lone surrogate.
        return None
    return names, place


def locate_source(root: Folder | Path, path: str) -> tuple[str, Path] | None:
    """The canonical name and the real path of the regular file that `path` names, or None if there is none.

    Every spelling of a path (absolute or relative, in either Unicode form) gives the same canonical name.
    """
    folder = _as_folder(root)
    found = _follow(folder, _path_parts(folder, path), path)
    return (folder.prefix + "/".join(found[0]), found[1]) if found and found[1].is_file() else None


def resolve_source(root: Folder | Path, path: str) -> tuple[str, Path]:
    """As `locate_source`, but a missing file raises `source_not_found` and suggests a similar name."""
    folder = _as_folder(root)
    if found := locate_source(folder, path):
        return found
    typed, names = folder.prefix + "/".join(_path_parts(folder, path)), (name for name, _ in walk_folder(folder))
    hint = did_you_mean(typed, names, "Put it there, or call list_sources to see the files.")
    raise TabuliteError(
        "source_not_found", f"No file '{path}' in {_describe_folder(folder)}. {hint} An export is 'exports/NAME'."
    )


def _expand_glob(folder: Folder, path: str, skipped: Skipped) -> tuple[str, list[tuple[str, Path]]]:
    """The glob's canonical spelling, which a table remembers, and the user's files that match it, sorted."""
    steps = _path_parts(folder, path)
    fixed = list(takewhile(lambda step: not is_glob(step), steps))
    if start := _follow(folder, fixed, path):
        glob = "/".join([*start[0], *map(composed, steps[len(fixed) :])])
        files = walk_sources(folder.path, skipped, lambda subfolder: any(steps_left(subfolder, glob)))
        found = sorted((folder.prefix + name, file) for name, file in files if fits(name, glob))
        if skipped.unreadable:  # Its files would be missing from the table, and nothing would show it.
            raise unreadable_folder(folder, *next(iter(skipped.unreadable.items())))
        if found:
            return folder.prefix + glob, [(name, Path(file)) for name, file in found]
    raise TabuliteError(
        "source_not_found",
        f"No file matches '{path}' in {_describe_folder(folder)}. '*' stays within one folder, and '**/' goes into "
        "subfolders. Call list_sources to see the files.",
    )


@dataclass(frozen=True)
class Source:
    """What one table is read from: a file, or the files of a glob."""

    path: str
    files: list[tuple[str, Path]]
    is_glob: bool = False
    ignored: list[str] = field(default_factory=list)  # What the glob matches, but is in no readable format.
    links: list[str] = field(default_factory=list)  # Links to folders, in which the glob did not look.

    def size(self) -> int:
        return sum(file.stat().st_size for _, file in self.files)


def _stamp(file: Path) -> str:
    """What the file system says of a file's state. It differs after any write."""
    try:
        statuses = [each.stat() for each in formats.with_logs(file)]
    except OSError:
        return "gone"
    return " ".join(f"{item.st_size}:{item.st_mtime_ns}:{item.st_ctime_ns}:{item.st_ino}" for item in statuses)


def source_stamp(source: Source) -> str:
    """Text that differs after any write to the source's files, without reading them."""
    stamps = [(path, _stamp(file)) for path, file in source.files]
    return hashlib.sha256(json.dumps(stamps).encode()).hexdigest() if source.is_glob else stamps[0][1]


def find_source(root: Folder | Path, path: str) -> Source:
    """The file that `path` names or, if there is none, the files that match it as a glob."""
    folder = _as_folder(root)
    if not any(map(is_glob, _path_parts(folder, path))) or locate_source(folder, path):
        name, file = resolve_source(folder, path)
        return Source(name, [(name, file)])
    skipped = Skipped()
    glob, files = _expand_glob(folder, path, skipped)
    readable = [(name, file) for name, file in files if formats.of_file(name)]
    ignored = [name for name, _ in files if not formats.of_file(name)]
    return Source(glob, readable or files, True, ignored, skipped.links)


def split_pattern(whole: Path) -> tuple[Path, str]:
    """The fixed folder that an operator's path starts with, and the name or glob within it."""
    root = next(folder for folder in whole.parents if not re.search("[*?]", str(folder)))
    return root.resolve(), whole.relative_to(root).as_posix()


def split_member(root: Folder | Path, path: str, sheet: str | None) -> tuple[str, str | None]:
    """Reads `archive.zip/sales.csv` as the archive, with that member as its sheet."""
    require_short(path)
    for ending in re.finditer(r"\.zip/(?=.)", path, re.IGNORECASE):
        archive, member = path[: ending.end() - 1], path[ending.end() :]
        # The source folder itself may lie in a folder whose name ends in .zip.
        if (_as_folder(root).within(archive) or not _leaves_folder(archive)) and locate_source(root, archive):
            return archive, member if sheet is None else f"{member}/{sheet}"
    return path, sheet


def safe_export_name(name: str, exports: Folder | None = None) -> tuple[str, str]:
    """The stem and extension of `name`, reduced to what any file system and shell take as they are.

    `Q1 sales.csv.gz` gives `Q1_sales` and `csv.gz`.
    """
    require_short(name)
    name = (exports and exports.within(name)) or name
    if _leaves_folder(name):
        place = _describe_folder(exports) if exports else "the exports folder"
        raise TabuliteError("path_not_allowed", f"'{name}' is not inside {place}. Give a relative name, without '..'.")
    # L, M and N are the Unicode categories of letters, accents and digits.
    kept = (char if char in ".-" or unicodedata.category(char)[0] in "LMN" else "_" for char in composed(name.strip()))
    stem, dot, extension = "".join(kept).rpartition(".")
    if not dot:
        stem, extension = extension, ""
    if extension.lower() == "gz" and "." in stem:
        stem, inner = stem.rsplit(".", 1)
        extension = f"{inner}.{extension}"
    stem = re.sub(r"[_.]{2,}", "_", stem).strip("._-")
    stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") or "export"
    return ("_" + stem if _DEVICE_NAME.match(stem) else stem), extension.lower()
