"""XML as records: a row for each of one kind of element, with what it holds spread over dotted columns."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.reading.readers.markup import markup_of, parse_xml
from tabulite_mcp.reading.readers.objects import Pairs, records_within
from tabulite_mcp.reading.readers.xml_outline import Node, choose_records, is_data, name_of, outline
from tabulite_mcp.reading.tables import Opened, oversized_row


@contextmanager
def open_xml(file: Path, encoding: str | None, sheet: str | None) -> Iterator[Opened]:
    markup = markup_of(file, encoding)
    document = outline(markup)
    wanted = choose_records(document, sheet)
    collector = _Collector(document, wanted)
    with closing(each for _ in parse_xml(markup, collector) for each in collector.take()) as objects:
        records = records_within(objects, file.stat().st_size, markup.encoding)
        records.warnings += markup.warnings + _set_aside(document, wanted)
        yield Opened("xml", records, sheet and wanted.path)


def _set_aside(document: Node, wanted: Node) -> list[Notice]:
    inside, around = {wanted, *wanted.below()}, wanted.parent
    while around and not around.has_text:
        inside.add(around)
        around = around.parent
    others = [node.path for node in document.below() if node not in inside and (node.has_text or node.has_attributes)]
    if not others:
        return []
    message = (
        f"The rows are the elements '{shorten(wanted.path)}'. Set aside those beside them: {examples(others, 8)}. "
        "sheet names another element as the row."
    )
    return [Notice(code="title_rows", message=message)]


def _text(element: Element) -> str | None:
    if element.get("xsi:nil") in ("true", "1"):
        return None
    text = "".join(element.itertext())
    return text.strip() if "\n" in text else text  # White space around a line break only indents the file.


def _spread(element: Element, node: Node, name: str, pairs: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Add what an element holds to `pairs`. `name` is its dotted name, and is empty for a record."""
    prefix = name and f"{name}."
    if node.has_text or not (node.children or node.has_attributes):
        pairs.append((name or node.name, _text(element)))
    for key, value in element.items():
        if is_data(key):
            is_taken = key in node.children or (not name and node.has_text and key == node.name)
            pairs.append((f"{prefix}@{key}" if is_taken else prefix + key, value))
    lists: dict[str, list[Any]] = {}
    for child in element:
        if (kind := node.children.get(child.tag)) is None:
            continue
        if not kind.repeats:
            _spread(child, kind, prefix + child.tag, pairs)
            continue
        if child.tag not in lists:  # What repeats in any record is a list in all.
            pairs.append((prefix + child.tag, lists.setdefault(child.tag, [])))
        is_object = kind.children or kind.has_attributes
        lists[child.tag].append(tuple(_spread(child, kind, "", [])) if is_object else _text(child))
    return pairs


class _Collector:
    """Builds one record at a time. Each gets the attributes of the elements around it too, such as a group's date."""

    def __init__(self, document: Node, wanted: Node) -> None:
        self._wanted = wanted
        self._around: list[tuple[Node | None, Pairs]] = [(document, ())]
        self._builder = TreeBuilder()
        self._names: list[str] = []  # The open elements of the record.
        self._size = 0
        self._found: list[Pairs] = []

    def take(self) -> list[Pairs]:
        if self._size > MAX_ROW_BYTES:
            raise oversized_row()
        found, self._found = self._found, []
        return found

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = name_of(tag, attributes)
        if not self._names:
            parent, inherited = self._around[-1]
            node = parent.children.get(name) if parent else None
            if node is not self._wanted:
                own = tuple((f"{name}.{key}", value) for key, value in attributes.items() if is_data(key))
                self._around.append((node, inherited + own))
                return
        self._names.append(name)
        self._size += 16 + (sum(map(len, attributes.values())) if attributes else 0)
        self._builder.start(name, attributes)

    def text(self, text: str) -> None:
        if self._names:
            self._size += len(text)
            self._builder.data(text)

    def end(self, tag: str) -> None:
        if not self._names:
            self._around.pop()
            return
        element = self._builder.end(self._names.pop())
        if not self._names:
            self._found.append((*_spread(element, self._wanted, "", []), *self._around[-1][1]))
            self._builder, self._size = TreeBuilder(), 0
