"""The first pass over a file's bytes: its hash, and its encoding."""

import codecs
import hashlib
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import chardet

from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.errors import TabuliteError

BLOCK = 1 << 18
# What spreadsheets and databases really write. With every encoding allowed, short files are misjudged
# five times as often.
_COMMON_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 "
    "cp1256 cp1257 cp874 mac-roman cp932 euc_jis_2004 cp949 gb18030 big5hkscs"
)
# chardet scores one language at a time, so it takes a mix of Western names for Czech or Greek. These factors favour
# the Latin encodings. Text in another script scores almost zero in those, so it is still recognised.
_WEIGHTS = {"cp1252": 8, "cp1250": 5, "cp1254": 5, "cp1257": 4, "mac-roman": 5}
_CELL_ENDS = bytes.maketrans(b'\r\t,;"', b"\n" * 5)
_EVIDENCE_CELLS = 2000
_EVIDENCE_BLOCKS = 16
_WIDE_EVIDENCE_BYTES = 128  # For UTF-16 and UTF-32, the evidence is just the start of the file.


@dataclass(frozen=True)
class Scan:
    sha256: str
    evidence: bytes  # What tells the encoding: the first cells that are not plain ASCII, one a line.


def scan(file: Path, report: Report, limit: int | None = None, hashed: bool = True) -> Scan:
    """Collect evidence of the file's encoding, and hash it. With a `limit`, read only about that many bytes."""
    digest, size, total = hashlib.sha256(), 0, file.stat().st_size
    start, blocks = b"", 0
    cells: list[bytes] = []
    with file.open("rb") as stream:
        while (limit is None or size < limit) and (block := stream.read(BLOCK)):
            rest = stream.readline(BLOCK)  # Joining the two would copy every byte of the file.
            start = start or block[:_WIDE_EVIDENCE_BYTES]
            if blocks < _EVIDENCE_BLOCKS and len(cells) < _EVIDENCE_CELLS and not (block.isascii() and rest.isascii()):
                blocks += 1
                cells += filterfalse(bytes.isascii, (block + rest).translate(_CELL_ENDS).split(b"\n"))
            if hashed:
                digest.update(block)
                digest.update(rest)
            size += len(block) + len(rest)
            report(size, total, "Hashing the file")
    # UTF-16 and UTF-32 cannot be cut into cells before decoding. A byte-order mark or zero bytes give them away.
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or start[:8].count(0) >= 3
    return Scan(digest.hexdigest() if hashed else "", start if is_wide else _evidence(cells[:_EVIDENCE_CELLS]))


def _evidence(cells: list[bytes]) -> bytes:
    """Join the cells for chardet. If most are valid UTF-8, leave out the others.

    A few damaged cells must not make a UTF-8 file pass for another encoding. They are reported when the rows are
    read.
    """
    valid_utf8 = [
        cell for cell in cells if "\ufffd" not in cell.decode("utf-8", "replace") or "\ufffd".encode() in cell
    ]
    is_utf8 = 2 * len(valid_utf8) > len(cells) or b"".join(cells[:1]).startswith(codecs.BOM_UTF8)
    # Stray NULs are dropped too, or chardet would take the file for UTF-16.
    kept = [cell.replace(b"\0", b"") for cell in valid_utf8] if is_utf8 else cells
    return b"".join(cell + b"\n" for cell in kept)[:BLOCK]


def choose_encoding(evidence: bytes, given: str | None) -> str:
    """Python's name for the file's encoding."""
    name = given or _likeliest(evidence)
    try:
        "".encode(name)  # Refuses the codecs that are not text encodings, such as base64.
        canonical = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise TabuliteError(
            "invalid_argument",
            f"Unknown encoding '{name}'. Use a name such as utf-8, utf-16, cp1252, latin-1 or shift_jis.",
        ) from None
    return "utf-8" if canonical == "utf-8-sig" or (canonical == "ascii" and not given) else canonical


def _likeliest(evidence: bytes) -> str:
    if not evidence:  # All ASCII, which spares chardet's loading of its models.
        return "utf-8"
    possible = _COMMON_ENCODINGS.split()
    guesses = chardet.detect_all(evidence, ignore_threshold=True, compat_names=False, include_encodings=possible)
    name = max(guesses, key=lambda guess: guess["confidence"] * _WEIGHTS.get(guess["encoding"] or "", 1))["encoding"]
    if name in ("utf-16-le", "utf-16-be"):  # chardet often swaps these; the side of the zero bytes tells.
        return "utf-16-be" if evidence[::2].count(0) > evidence[1::2].count(0) else "utf-16-le"
    return name or "utf-8"
