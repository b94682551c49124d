"""The first pass over a file's bytes: its hash, and its encoding."""

import codecs
import hashlib
from dataclasses import dataclass
from pathlib import Path

import chardet

from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.progress import Report

BLOCK = 1 << 18
# What spreadsheets and databases really write. With every encoding allowed, short files are misjudged
# five times as often.
_COMMON_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 "
    "cp1256 cp1257 cp874 mac-roman cp932 euc_jis_2004 cp949 gb18030 big5hkscs"
)


@dataclass(frozen=True)
class Scan:
    sha256: str
    size: int
    evidence: bytes  # The first stretch of the file that is not plain ASCII, or else its start.


def scan(file: Path, report: Report, limit: int | None = None) -> Scan:
    """With a `limit`, only about that many bytes are looked at."""
    digest, size, total = hashlib.sha256(), 0, file.stat().st_size
    telling: int | None = None
    with file.open("rb") as stream:
        while (limit is None or size < limit) and (block := stream.read(BLOCK)):
            if telling is None and not block.isascii():
                telling = size
            digest.update(block)
            size += len(block)
            report(size, total, "Hashing the file")
        stream.seek(telling or 0)
        return Scan(digest.hexdigest(), size, stream.read(2 * BLOCK))


def choose_encoding(evidence: bytes, given: str | None) -> str:
    """Python's name for the file's encoding."""
    name = given or (
        chardet.detect(evidence, max_bytes=2 * BLOCK, compat_names=False, include_encodings=_COMMON_ENCODINGS.split())[
            "encoding"
        ]
        or "utf-8"
    )
    try:
        "".encode(name)  # Refuses the codecs that are not text encodings, such as base64.
        canonical = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise TabuliteError(
            "invalid_argument",
            f"Unknown encoding '{name}'. Use a name such as utf-8, utf-16, cp1252, latin-1 or shift_jis.",
        ) from None
    return "utf-8" if canonical == "utf-8-sig" or (canonical == "ascii" and not given) else canonical
