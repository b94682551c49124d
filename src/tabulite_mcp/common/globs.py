"""Matching paths against globs, as text. Nothing here touches the disk."""

import re
import unicodedata
from fnmatch import translate
from functools import lru_cache
from itertools import takewhile


def composed(name: str) -> str:
    """The name in Unicode's NFC form, where `é` is the one character that people type. macOS stores two."""
    return unicodedata.normalize("NFC", name)


def is_glob(path: str) -> bool:
    return any(char in path for char in "*?[")


@lru_cache(maxsize=64)
def _compile_glob(glob: str) -> tuple[list[str], list[re.Pattern[str] | None]]:
    """The folders before the first wildcard, and a pattern for each later step. `**` has None."""
    steps = glob.split("/")
    fixed = list(takewhile(lambda step: not is_glob(step), steps))
    return fixed, [
        None if step == "**" else re.compile(rf"{re.escape(step)}\Z|{translate(step)}", re.IGNORECASE)
        for step in map(composed, steps[len(fixed) :])
    ]


def steps_left(path: str, glob: str) -> set[int]:
    """Match `path` against the start of `glob`, and return how many of the glob's steps may remain.

    `**` allows several answers. 0 means a full match, a larger number that something under `path` may match, and an
    empty set that nothing can.
    """
    fixed, patterns = _compile_glob(glob)
    parts = path.split("/")
    if parts[: len(fixed)] != fixed[: len(parts)]:
        return set()
    if len(parts) < len(fixed):
        return {len(fixed) - len(parts) + len(patterns)}

    def skipping_stars(places: set[int]) -> set[int]:
        """Add the position after each `**` that is reached, since it may match no folder at all."""
        for at, pattern in enumerate(patterns):
            if pattern is None and at in places:
                places.add(at + 1)
        return places

    # The positions in `patterns` that the parts so far can lead to. A `**` consumes a part and stays in place.
    places = skipping_stars({0})
    for part in map(composed, parts[len(fixed) :]):
        waiting = [(at, patterns[at]) for at in places if at < len(patterns)]
        places = skipping_stars({at + 1 if step else at for at, step in waiting if not step or step.match(part)})
    return {len(patterns) - at for at in places}


def fits(path: str, glob: str) -> bool:
    """Whether a path fits a glob, in which `*` stays within one folder and `**` stands for any number of them.

    From the first wildcard on, case and Unicode form are ignored.
    """
    return 0 in steps_left(path, glob)
