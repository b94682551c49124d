"""What an import knows before the long work: which source it is, and how its rows will be loaded."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common import formats
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report, silent
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.workspace import file_sha256
from tabulite_mcp.importer.columnar import Builder
from tabulite_mcp.importer.gathering import Gathering
from tabulite_mcp.importer.loading import Loaded, clear_markers, load_opened, load_text
from tabulite_mcp.importer.scopes import scopes_by_file
from tabulite_mcp.reading.fingerprints import Export, Fingerprints
from tabulite_mcp.reading.opening import open_table, require_fitting, require_readable
from tabulite_mcp.reading.text.layout import detect_layout, require_text_table
from tabulite_mcp.reading.text.scan import scan
from tabulite_mcp.reading.union import Union, by_file
from tabulite_mcp.security import Source, source_stamp
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.scopes import Scope


@dataclass(frozen=True)
class Plan:
    """A source's hash and options, which tell whether it is imported already, and a function to load it if not."""

    sha256: str
    request: dict[str, Any]  # The read options, as far as they are known before the rows are read.
    load: Callable[[Builder, Path, Report], Loaded]  # Takes a scratch folder.


def plan_import(config: Config, catalog: Catalog | None, source: Source, options: ReadOptions, report: Report) -> Plan:
    """Without a `catalog` the source is not hashed, which suits rows that will not be kept."""
    given = config.null_markers if options.null_markers is None else options.null_markers
    markers = sorted({*given} - {""})
    asked = {"skip_footer": options.skip_footer, "markers": markers, "keep_na": options.null_markers is None}
    path, file = source.files[0]
    require_readable(path)
    fingerprints = Fingerprints(config.workspace_dir)
    exports = {name: export for name, each in source.files if (export := fingerprints.find(each))}

    if not source.is_glob and formats.by_extension(path) is formats.DELIMITED:
        # One pass over the bytes gives both the hash and the evidence of the encoding.
        require_fitting(options, formats.DELIMITED)
        require_text_table(path, file)
        seen, scanned = source_stamp(source), scan(file, report, hashed=catalog is not None)
        layout = detect_layout(file, scanned.evidence, options, exports.get(path))
        if catalog and source.path and source_stamp(source) == seen:
            catalog.save_hash(path, seen, scanned.sha256)
        return Plan(
            scanned.sha256,
            layout.options() | asked,
            lambda builder, _, report: load_text(builder, file, layout, options, markers, report),
        )

    keep_empty = not given  # With no null markers at all, empty text is not NULL either.

    def load(builder: Builder, folder: Path, report: Report) -> Loaded:
        if source.is_glob:
            loaded = _load_glob(builder, source, exports, options, folder, keep_empty, report)
        else:
            report(0, 1, "Reading the file")
            with open_table(path, file, options, folder, export=exports.get(path)) as opened:
                loaded = load_opened(builder, opened, options.skip_footer, keep_empty, report)
        clear_markers(builder, loaded, markers, keep_codes=options.null_markers is None)
        loaded.text_bytes = builder.text_bytes()
        return loaded

    report(0, 1, "Hashing the file")
    # Unset, the newer options are left out, so that the tables of earlier releases are still reused.
    named = {name: value for name, value in asdict(options).items() if value or name not in ("header_rows", "range")}
    request = named | asked | {"null_markers": bool(given), "format": formats.label(path)}
    escaped = [number for number, (name, _) in enumerate(source.files) if name in exports and exports[name].is_escaped]
    if escaped:
        request["unescaped"] = escaped
    if catalog is None:
        return Plan("", request, load)
    # The catalog remembers hashes by path, which pasted text lacks.
    sha256 = catalog.source_hash(source) if source.path else file_sha256(file)
    return Plan(sha256, request, load)


def _load_glob(
    builder: Builder,
    source: Source,
    exports: dict[str, Export],
    options: ReadOptions,
    folder: Path,
    keep_empty: bool,
    report: Report,
) -> Loaded:
    """Load each file of a glob in turn, and combine their rows, receipts and warnings."""
    union, gathering = Union(source), Gathering(builder)
    receipt: Counter[str] = Counter()
    warnings: list[tuple[str, Notice]] = []
    cautions: list[tuple[str, Notice]] = []
    scopes: dict[tuple[str, str], Scope] = {}
    resolved: list[dict[str, Any]] = []
    footer: list[str] = []
    for number, (path, file) in enumerate(source.files):
        report(number, len(source.files), "Reading files")
        with union.reading(path), open_table(path, file, options, folder, export=exports.get(path)) as opened:
            part = load_opened(builder, opened, options.skip_footer, keep_empty, silent)
            gathering.add(path, union.add(path, part.names))
            receipt.update(part.receipt)
            warnings += [(path, notice) for notice in part.warnings]
            cautions += [(path, notice) for notice in part.cautions]
            scopes |= {(path, message): scope for message, scope in part.scopes.items()}
            resolved.append(part.options)
            footer[:0] = part.footer  # The last file is most likely the new one, so its rows are shown first.
    names = union.names()
    gathering.finish()
    # The different sets of options that the files were read with. `shared` has None where they disagree.
    distinct = [dict(items) for items in dict.fromkeys(tuple(each.items()) for each in resolved)]
    shared = {
        key: value if all(each.get(key) == value for each in distinct) else None for key, value in distinct[0].items()
    }
    # One file with semicolons is enough to make decimal commas likely.
    delimiter = max((each["delimiter"] or "" for each in distinct), key=lambda mark: (mark[:1] == ";", mark != ","))
    shared |= {"files": len(resolved), "readings": distinct, "sheet": options.sheet}
    shared["empty_kept"] = any(each.get("empty_kept") for each in distinct)
    counts = {"files": len(resolved), **receipt}
    loaded = Loaded(
        names, shared, counts, union.warnings() + by_file(warnings), by_file(cautions), delimiter[:1] or None
    )
    loaded.scopes, loaded.footer = scopes_by_file(loaded.cautions, cautions, scopes, names), footer
    for caution in union.cautions():
        loaded.cautions.insert(0, caution)
        loaded.scopes[caution["message"]] = Scope(columns=union.lacking())
    return loaded
