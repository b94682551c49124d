"""From a file in any readable format to its table. Each reader's libraries load only when it is needed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from tabulite_mcp.common import formats
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.content import real_format
from tabulite_mcp.reading.fingerprints import Export
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened
from tabulite_mcp.reading.text.layout import require_text_table
from tabulite_mcp.reading.text.scan import scan
from tabulite_mcp.reading.text.table import text_table
from tabulite_mcp.specs.options import ReadOptions

_PREVIEWED_BYTES = 64 << 20
_LAYOUT_OPTIONS = ("header", "skip_rows", "skip_footer", "header_rows", "range")
# The read options that each format takes, besides `null_markers` and `sheet`.
_OPTIONS = {
    "csv": ("encoding", "delimiter", "quote", "escape", *_LAYOUT_OPTIONS),
    "json": ("encoding", "header"),
    "jsonl": ("encoding", "header"),
    "excel": _LAYOUT_OPTIONS,
    "ods": _LAYOUT_OPTIONS,
    "html": ("encoding", *_LAYOUT_OPTIONS),
    "xml2003": ("encoding", *_LAYOUT_OPTIONS),
    "xml": ("encoding",),
    "stata": ("encoding",),
    "spss": ("encoding",),
    "sas": ("encoding",),
}
# The packages of the `formats` extra that each format needs.
_PACKAGES = {"avro": "fastavro", "bson": "pymongo", "stata": "pyreadstat", "spss": "pyreadstat", "sas": "pyreadstat"}
# Values that only state what is true of JSON, Parquet and databases anyway, so they are not refused there.
_ALWAYS_ACCEPTED = {"header": True, "skip_rows": 0, "skip_footer": 0}


def require_readable(path: str) -> formats.Format:
    if found := formats.of_file(path):
        return found
    known = ", ".join(extension for entry in formats.READABLE for extension in entry.extensions)
    message = f"'{path}' is not in a format that can be read ({known}). Save or export it as CSV."
    raise TabuliteError("unsupported_format", message)


def require_fitting(options: ReadOptions, kind: formats.Format) -> None:
    """Refuse read options that do not apply to this format, such as `delimiter` for Parquet."""
    allowed = ("null_markers", *(["sheet"] if kind.sheet else []), *_OPTIONS.get(kind.name, ()))
    for name, value in asdict(options).items():
        if value is not None and name not in allowed and value != _ALWAYS_ACCEPTED.get(name):
            message = f"The option {name} does not apply to {kind.name} files. Leave it out."
            raise TabuliteError("invalid_argument", message)


@contextmanager
def open_table(
    path: str,
    file: Path,
    options: ReadOptions,
    scratch: Path | None,
    limit: int | None = None,
    export: Export | None = None,
) -> Iterator[Opened]:
    """Open the table in `file`, unpacking it into `scratch` if need be. `path` is its name, which tells the format.

    A `limit` is for previews: text is scanned only about that many bytes far, and only the start of a sheet, or of a
    compressed CSV or JSON Lines file, is unpacked. `export` says how we wrote the file, if it is our own.
    """
    with (
        ExitStack() as cleanup,
        _Opener(scratch, cleanup, file.stat().st_size, limit, export).open(path, file, options) as opened,
    ):
        yield opened


class _Opener:
    """Unwraps a file layer by layer (compression, zip archive, workbook) until it reaches a table.

    `stored_size` is the size of the user's file, against which every layer's expansion is limited.
    """

    def __init__(
        self, scratch: Path | None, cleanup: ExitStack, stored_size: int, limit: int | None, export: Export | None
    ) -> None:
        self._scratch, self._cleanup, self._stored_size, self._limit = scratch, cleanup, stored_size, limit
        self._export = export

    @cached_property
    def _folder(self) -> Path:
        """A temporary folder, made on first use: making one costs more than reading a small text file."""
        return Path(self._cleanup.enter_context(TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)))

    @contextmanager
    def open(self, name: str, file: Path, options: ReadOptions) -> Iterator[Opened]:
        kind = require_readable(name)
        if (method := formats.by_extension(name)) and method in formats.COMPRESSIONS:
            from tabulite_mcp.reading.readers.archives import decompress

            name = formats.uncompressed_name(name)
            packed, file = file, self._target("expanded", name)
            decompress(packed, method.name, file, self._stored_size, self._limit_for(kind))
            if not formats.by_extension(name):
                name += ".jsonl" if _first_bytes(file).lstrip().startswith((b"{", b"[")) else ".csv"
                kind = require_readable(name)
        with (self._open_member if kind is formats.ZIP else self._open_unpacked)(name, file, options) as opened:
            yield opened

    def _target(self, stem: str, name: str) -> Path:
        """Where to unpack `name`. Only a known extension of it is used, so that no archive chooses where we write."""
        return self._folder / (stem + (PurePosixPath(name).suffix if formats.by_extension(name) else ""))

    def _limit_for(self, kind: formats.Format | None) -> int | None:
        """How many bytes to unpack, or None for all. Only formats made of lines can be previewed from their start."""
        return _PREVIEWED_BYTES if self._limit and kind and kind.name in ("csv", "jsonl") else None

    @contextmanager
    def _open_member(self, name: str, file: Path, options: ReadOptions) -> Iterator[Opened]:
        from tabulite_mcp.reading.readers import archives

        with archives.open_zip(file) as archive:
            info, inner = archives.choose_member(archive, options.sheet)
            name, target = info.filename, self._target("member", info.filename)
            archives.extract(archive, info, target, self._stored_size, self._limit_for(formats.by_extension(name)))
        try:
            with self.open(name, target, replace(options, sheet=inner)) as opened:
                yield replace(opened, sheet=name if opened.sheet is None else f"{name}/{opened.sheet}")
        except ChoiceNeeded as needed:
            choices = [choice | {"name": f"{name}/{choice['name']}"} for choice in needed.choices]
            raise ChoiceNeeded(needed.noun, choices) from None

    @contextmanager
    def _open_unpacked(self, name: str, file: Path, options: ReadOptions) -> Iterator[Opened]:
        named, start = require_readable(name), _first_bytes(file)
        kind = real_format(named, file)
        label = (formats.label(name) if kind is named else None) or kind.name
        require_fitting(options, kind)
        if kind is formats.DELIMITED:
            require_text_table(name, file)
            evidence = scan(file, silent, self._limit).evidence
            yield Opened(label, text_table(file, evidence, options, self._export))
        elif not start:
            raise TabuliteError("empty_source", "The file is empty. Export it again.")
        elif kind.name in ("excel", "ods"):
            from tabulite_mcp.reading.readers.sheets import open_sheet

            yield open_sheet(label, file, options, self._folder, self._stored_size, is_preview=bool(self._limit))
        elif kind is formats.HTML:
            from tabulite_mcp.reading.readers.html_tables import open_html

            yield open_html(file, options, self._folder)
        elif kind is formats.XML_WORKBOOK:
            from tabulite_mcp.reading.readers.xml_sheets import open_xml_sheet

            yield open_xml_sheet(file, options, self._folder)
        else:
            with self._open_records(kind, file, start, options) as opened:
                yield opened

    def _open_records(
        self, kind: formats.Format, file: Path, start: bytes, options: ReadOptions
    ) -> AbstractContextManager[Opened]:
        if kind.name in ("json", "jsonl"):
            from tabulite_mcp.reading.readers.json_rows import open_json

            return open_json(file, kind.name, options.encoding, options.sheet, options.header, lambda: self._folder)
        if kind is formats.XML:
            from tabulite_mcp.reading.readers.xml_rows import open_xml

            return open_xml(file, options.encoding, options.sheet)
        if kind.name in _PACKAGES:
            return self._open_with_extra(kind, file, options)
        from tabulite_mcp.reading.readers import duckdb_rows, sqlite_rows

        if kind.name == "parquet":
            return duckdb_rows.open_parquet(file, self._folder)
        # Both kinds of database go by `.db`, so the first bytes decide.
        is_duckdb = start[8:12] == b"DUCK" or (kind.name == "duckdb" and not start.startswith(b"SQLite"))
        return (duckdb_rows.open_duckdb if is_duckdb else sqlite_rows.open_sqlite)(file, self._folder, options.sheet)

    def _open_with_extra(
        self, kind: formats.Format, file: Path, options: ReadOptions
    ) -> AbstractContextManager[Opened]:
        if not find_spec(_PACKAGES[kind.name]):
            message = f'{kind.name} files need the formats extra: pip install ".[formats]". Or save the data as CSV.'
            raise TabuliteError("unsupported_format", message)
        if kind.name == "avro":
            from tabulite_mcp.reading.readers.avro_rows import open_avro

            return open_avro(file, self._stored_size)
        if kind.name == "bson":
            from tabulite_mcp.reading.readers.bson_rows import open_bson

            return open_bson(file, self._stored_size)
        from tabulite_mcp.reading.readers.stats_rows import open_data_set

        return open_data_set(kind.name, file, options.encoding, self._stored_size)


def _first_bytes(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(64)
