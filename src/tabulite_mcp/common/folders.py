"""A folder whose files callers may name, and the ways in which they may spell its path."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from tabulite_mcp.common.globs import composed

# A home folder at the start of a path: /root, /home/ann, /Users/ann or C:\Users\ann.
_USUAL_HOME = re.compile(r"^(/root|/home/[^/]+|([A-Za-z]:)?[/\\]Users[/\\][^/\\]+)(?=[/\\]|$)")


@dataclass(frozen=True)
class Folder:
    """A folder whose files callers may name, by a relative or an absolute path."""

    path: Path
    host_path: str | None = None  # Its path on the host, if we run in a container.
    prefix: str = ""  # What its files' paths start with in results, such as `exports/`.
    role: str = "source"  # What messages call it.

    def __truediv__(self, name: str) -> Path:
        return self.path / name.removeprefix(self.prefix)

    def shown(self, name: str = "") -> str:
        """Where the user finds this folder, or the file `name` in it."""
        folder = self.host_path or str(self.path)
        if not name:
            return folder
        return str(PureWindowsPath(folder, name)) if PureWindowsPath(folder).drive else f"{folder.rstrip('/')}/{name}"

    def within(self, path: str) -> str | None:
        """The part of `path` after this folder, or None if `path` does not start with it.

        For the folder `/data`, `/data/a.csv` gives `a.csv`. The path may use the host's spelling of the folder, ours,
        or `~`. This does not check `..` or links in the rest; `security.py` does.
        """
        if self.host_path:
            for spelling in (self.host_path, _USUAL_HOME.sub("~", self.host_path)):
                if (rest := _after(spelling, path)) is not None:
                    return rest
        with suppress(OSError, RuntimeError, ValueError):  # No such place, no home folder, or no possible name.
            typed = Path(path).expanduser() if Path(path).parts[:1] == ("~",) else Path(path)
            if (rest := _after(str(self.path), str(typed))) is not None:
                return rest
            # The path may reach this folder through a link, as /tmp leads to /private/tmp on macOS. Paths on other
            # drives are not examined, since that could contact someone else's network share.
            if typed.anchor == self.path.anchor and ".." not in typed.parts:
                for above in reversed(typed.parents):
                    if above.samefile(self.path):
                        return typed.relative_to(above).as_posix()
        return None


def _after(folder: str, path: str) -> str | None:
    """`a.csv` for `/data` and `/data/a.csv`. A Windows folder matches in any case, and with either slash."""
    is_windows = bool(PureWindowsPath(folder).drive) or folder.startswith("~\\")

    def steps(text: str) -> list[str]:
        return (text.replace("\\", "/") if is_windows else text).rstrip("/").split("/")

    def comparable(names: list[str]) -> list[str]:
        return [composed(name.lower() if is_windows else name) for name in names]

    start, whole = steps(folder), steps(path)
    return "/".join(whole[len(start) :]).lstrip("/") if comparable(whole[: len(start)]) == comparable(start) else None


def prefix_of(folder: Path) -> str:
    """`Downloads~3f2a/` for a further source folder: its name, and a hash of its place.

    Tables remember it, so it depends on nothing else, such as the order of the folders or what they hold.
    """
    name = re.sub(r"[^\w-]+", "_", composed(folder.name)).strip("_") or "folder"
    return f"{name}~{hashlib.sha256(os.fsencode(folder)).hexdigest()[:4]}/"
