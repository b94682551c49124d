"""The XML of an .xlsx file's two long parts, a sheet and its shared strings, in blocks that a pattern can search.

A parser that calls Python for each element takes several times as long. So a pattern takes the plain cells and strings
apart, and hands each of the others to `element`.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tabulite_mcp.reading.readers.sheet_package import Package

_BLOCK = 1 << 19
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_ATTRIBUTE = re.compile(r"""\s([\w:]+)\s*=\s*["']([^"']*)""")
_ESCAPE = re.compile("_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")  # Excel writes a carriage return as _x000D_.
_SHARED_STRING = re.compile(
    r'<si><t( xml:space="preserve")?>([^<]*)</t></si>|<!--.*?-->|(<si\b[^<>]*/>|<si\b.*?(?:</si\s*>|\Z)|<!--.*)',
    re.DOTALL,
)
_SPACES = " \t\r\n"


class LongPart:
    """A part in which the element `parent` has very many of `child`. Their tags lose their namespace prefix."""

    def __init__(self, stream: IO[bytes], parent: str, child: str) -> None:
        self._reads = _blocks(stream)
        self._pending = bytearray()
        opening, searched = re.compile(rb"<(\w+:|)%b\b[^<>]*>" % parent.encode()), 0
        while not (found := opening.search(self._pending, searched)) and (block := next(self._reads, b"")):
            searched = max(len(self._pending) - _BLOCK, 0)
            self._pending += block
        self._prefix = bytes(found[1]) if found else b""
        self._is_open = found is not None and not found[0].endswith(b"/>")
        self._child, self._closing = b"<" + self._prefix + child.encode(), b"</" + self._prefix + parent.encode()
        self.head = bytes(self._pending[: found.end() if found else None])  # All that stands before the first child.
        self._encoding = declared[1].decode() if (declared := _ENCODING.match(self.head)) else "utf-8"
        del self._pending[: len(self.head)]

    def blocks(self) -> Iterator[str]:
        """The children, some whole ones at a time."""
        for block in self._raw_blocks():
            if self._prefix:
                block = block.replace(b"<" + self._prefix, b"<").replace(b"</" + self._prefix, b"</")
            yield block.decode(self._encoding)

    def tail(self) -> Iterator[bytes]:
        """All that stands after the last child. Children that were not read are skipped."""
        for _ in self._raw_blocks():
            pass
        yield bytes(self._pending)
        yield from self._reads

    def _raw_blocks(self) -> Iterator[bytearray]:
        searched = 0
        while self._is_open:
            end = self._pending.rfind(self._closing, searched)
            self._is_open = end < 0
            if self._is_open:
                end = max(self._pending.rfind(self._child, searched), 0)
            block = self._pending[:end]
            del self._pending[:end]
            searched = max(len(self._pending) - len(self._closing), 0)
            if self._is_open:
                if not (more := next(self._reads, b"")):
                    raise ValueError("a part is cut short")
                self._pending += more
            yield block


class SharedStrings:
    """The texts that cells name by number. They are read only as far as a cell needs, which spares a preview."""

    def __init__(self, package: Package) -> None:
        parts = [name for name in package.members if name.endswith("sharedstrings.xml")]
        for part in parts:  # A part's checksum is tested only at its end.
            deque(_blocks(package.open(part)), maxlen=0)
        self._blocks = (block for part in parts for block in LongPart(package.open(part), "sst", "si").blocks())
        self._texts: list[str] = []

    def text(self, number: str) -> str:
        index = int(number)
        while not 0 <= index < len(self._texts):
            if (block := next(self._blocks, None)) is None:
                raise ValueError(f"there is no shared string {index}")
            self._texts += [
                rich_text(element(other)) if other else plain_text(written, bool(keeps_spaces))
                for keeps_spaces, written, other in (match.groups() for match in _SHARED_STRING.finditer(block))
                if other or written is not None
            ]
        return self._texts[index]


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def element(xml: str) -> Element:
    """Parse one element. Unlike ElementTree's own parser, this does not need its namespaces declared."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def attributes_of(tag: str) -> dict[str, str]:
    """For the attributes of rows and cells, whose values are single words."""
    return dict(_ATTRIBUTE.findall(tag))


def plain_text(written: str, keeps_spaces: bool = False) -> str:
    """The text of a `t` element, from what is written between its tags."""
    if "&" in written or "\r" in written:
        written = element(f"<t>{written}</t>").text or ""
    return cleaned(written, keeps_spaces)


def rich_text(string: Element) -> str:
    """The text of an `si` or `is` element: that of its runs, without any guide to pronunciation."""
    runs = (text for child in string if child.tag != "rPh" for text in child.iter("t"))
    return "".join(cleaned(run.text or "", run.get("xml:space") == "preserve") for run in runs)


def cleaned(text: str, keeps_spaces: bool) -> str:
    text = text if keeps_spaces else text.strip(_SPACES)
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text
