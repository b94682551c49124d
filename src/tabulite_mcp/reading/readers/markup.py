"""The text of an HTML or XML file, and a streaming XML parser that expands no entities and fetches nothing."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Protocol
from xml.parsers import expat

from tabulite_mcp.common.deadline import silent
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.notices import Notice, shorten
from tabulite_mcp.reading.content import start_of
from tabulite_mcp.reading.tables import damaged, oversized_row
from tabulite_mcp.reading.text import guesses
from tabulite_mcp.reading.text.lines import open_text
from tabulite_mcp.reading.text.scan import choose_encoding, scan

_BLOCK_CHARS = 1 << 18
_DECLARED = re.compile(r"""<(?:\?xml[^<>]*encoding|meta[^<>]*charset)\s*=\s*["']?([\w-]+)""", re.I)


@dataclass
class Markup:
    file: Path
    encoding: str
    warnings: list[Notice] = field(default_factory=list)

    def blocks(self) -> Iterator[str]:
        with open_text(self.file, self.encoding) as text:
            yield text.read(_BLOCK_CHARS).lstrip("\ufeff \t\r\n")
            while block := text.read(_BLOCK_CHARS):
                yield block


def markup_of(file: Path, given: str | None) -> Markup:
    """Bytes that are Unicode are read so, whatever the file declares: templates often declare another encoding."""
    if given:
        return Markup(file, choose_encoding(b"", given))
    evidence = scan(file, silent).evidence
    likeliest = choose_encoding(evidence, None)
    if likeliest.startswith("utf"):
        return Markup(file, likeliest)
    if declared := _DECLARED.search(start_of(file)):
        with suppress(LookupError):
            name = codecs.lookup(declared[1]).name
            if not name.startswith(("utf", "ascii")):
                # As in a browser, Latin-1 stands for the Windows code page that extends it.
                return Markup(file, choose_encoding(b"", "cp1252" if name == "iso8859-1" else name))
    return Markup(file, likeliest, [guesses.encoding(evidence, likeliest)])


class Handler(Protocol):
    def start(self, tag: str, attributes: dict[str, str]) -> None: ...
    def end(self, tag: str) -> None: ...
    def text(self, text: str) -> None: ...


def parse_xml(markup: Markup, handler: Handler) -> Iterator[None]:
    """Pass the file's elements to `handler`, pausing after each block."""
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler = handler.start, handler.end
    parser.CharacterDataHandler = handler.text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    fed = 0
    try:
        for block in markup.blocks():
            parser.Parse(block)
            fed += len(block.encode())
            if fed - parser.CurrentByteIndex > 2 * MAX_ROW_BYTES:  # One tag or comment that goes on and on.
                raise oversized_row()
            yield
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise damaged("valid XML", error) from None
    yield


def _refuse_entity(name: str, *details: object) -> NoReturn:
    raise TabuliteError(
        "unsupported_format",
        f"The XML has an entity of its own, '{shorten(name)}', and those are not expanded. Save it with the "
        "entities written out, or as CSV.",
    )
