"""Unpacking compressed files and zip members into a scratch folder, within the limits of expansion."""

import bz2
import errno
import gzip
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tabulite_mcp.common import formats
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.globs import composed
from tabulite_mcp.common.limits import FREE_EXPANSION_BYTES, MAX_EXPANDED_BYTES, MAX_EXPANSION_RATIO
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.tables import ChoiceNeeded, choose, damaged
from tabulite_mcp.security import is_clutter

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BLOCK = 1 << 20
_PACKED_BLOCK = 1 << 16
_DECODERS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
_FAULTS = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, UnicodeError)


def require_safe_expansion(packed: int, unpacked: int, most: int = MAX_EXPANDED_BYTES) -> None:
    """Refuse a decompression bomb: `packed` bytes that expand too many times over, or to more than `most`."""
    if unpacked > min(max(FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO * packed), most):
        raise TabuliteError(
            "limit_exceeded",
            f"The file expands past the limit: {MAX_EXPANSION_RATIO} times its size once over "
            f"{FREE_EXPANSION_BYTES >> 20} MB, and {most >> 30} GB in all. If you trust it, unpack it or save it "
            "as CSV, and import that.",
        )


@contextmanager
def _unpacking(what: str) -> Iterator[None]:
    """Report a decoder's errors as a damaged file. Errors of the system, such as a full disk, pass through."""
    try:
        yield
    except _FAULTS as error:
        raise damaged(what, error) from None
    except OSError as error:
        if error.errno not in (None, errno.EINVAL):  # Decoders set no errno, and a bad offset in a zip gives EINVAL.
            raise
        raise damaged(what, error) from None


def _copy(blocks: Iterator[bytes], target: Path, limit: int | None, check: Callable[[int], None]) -> None:
    """Write `blocks` to `target`, calling `check` with the size that each will bring it to.

    With a `limit`, only about that many bytes are copied, up to the end of a line.
    """
    with target.open("wb") as out:
        for block in blocks:
            check(out.tell() + len(block))
            require_space(target.parent)
            if limit is not None and out.tell() >= limit:
                out.write(block[: block.find(b"\n") + 1])
                return
            out.write(block)


def _blocks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def _decoded(packed: IO[bytes], method: str) -> Iterator[bytes]:
    """The decompressed blocks of a file, which may hold several streams end to end.

    `bz2.open` and `lzma.open` are not used, since they take a damaged later stream for the end of the file.
    """
    if method == "gzip":
        with gzip.open(packed) as stream:
            yield from _blocks(stream)
        return
    data = b""
    while data or (data := packed.read(_PACKED_BLOCK)):
        if not (data := data.lstrip(b"\0")):  # Padding between streams.
            continue
        decoder = _DECODERS[method]()
        while not decoder.eof:
            if decoder.needs_input and not (data := data or packed.read(_PACKED_BLOCK)):
                raise EOFError("it ends before its data does")
            yield decoder.decompress(data, _BLOCK)
            data = b""
        data = decoder.unused_data


def decompress(file: Path, method: str, target: Path, stored_size: int, limit: int | None) -> None:
    """Decompress `file` into `target`. `stored_size` is the size of the user's file, which may be a zip around it."""
    with file.open("rb") as packed, _unpacking(f"compressed with {method}"):
        _copy(
            _decoded(packed, method),
            target,
            limit,
            lambda size: require_safe_expansion(min(packed.tell(), stored_size), size),
        )


@contextmanager
def open_zip(file: Path, what: str = "a zip archive") -> Iterator[zipfile.ZipFile]:
    try:
        with _unpacking(what), zipfile.ZipFile(file) as archive:
            yield archive
    except NotImplementedError as error:
        message = f"The archive cannot be read ({error}). Unpack it, and import its files."
        raise TabuliteError("unsupported_format", message) from None


def choose_member(archive: zipfile.ZipFile, sheet: str | None) -> tuple[zipfile.ZipInfo, str | None]:
    """The member that `sheet` names, and what it names inside that member, as in `book.xlsx/Sales`."""
    members = [info for info in archive.infolist() if _holds_table(info.filename)]
    names = [info.filename for info in members]
    if not members:
        message = "The archive has no file in a format that can be imported. Unpack it, and save the data as CSV."
        raise TabuliteError("unsupported_format", message)
    if sheet is None:
        if len(members) > 1:
            raise ChoiceNeeded("member", [{"name": info.filename, "size_bytes": info.file_size} for info in members])
        return members[0], None
    if sheet not in names:
        sheet, names = composed(sheet), list(map(composed, names))
    for info, name in zip(members, names, strict=True):
        if sheet.startswith(name + "/"):
            return info, sheet[len(name) + 1 :]
    # `sales.csv` may stand for `2025/sales.csv`, if only one folder has it.
    in_folders = [name for name in names if name.endswith("/" + sheet)]
    if len(in_folders) == 1 and sheet not in names:
        sheet = in_folders[0]
    # If the only member has sheets of its own, `sheet` may name one of those directly.
    only = formats.of_file(names[0]) if len(members) == 1 else None
    if only and only.sheet and sheet.casefold() != names[0].casefold():
        return members[0], sheet
    return members[names.index(choose("member", names, sheet))], None


def _holds_table(name: str) -> bool:
    is_hidden = any(is_clutter(part) and part != ".." for part in PurePosixPath(name).parts)
    return not is_hidden and formats.of_file(name) in formats.TABLES


def extract(archive: zipfile.ZipFile, info: zipfile.ZipInfo, target: Path, stored_size: int, limit: int | None) -> None:
    if info.flag_bits & 1:
        message = f"'{info.filename}' is protected by a password. Unpack it, and import that file."
        raise TabuliteError("source_unreadable", message)
    # `zipfile` stops at the declared size, so a member cannot give more than is checked here.
    require_safe_expansion(min(info.compress_size, stored_size), info.file_size)
    with archive.open(info) as stream:
        _copy(_blocks(stream), target, limit, lambda size: None)
