"""The first pass over an XML file: which elements it has, and which of them are its records."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from tabulite_mcp.reading.readers.markup import Markup, parse_xml
from tabulite_mcp.reading.tables import ChoiceNeeded, choose, no_rows

_MAX_PATHS = 10 * MAX_COLUMNS
_FIELD_TAGS = ("field", "column", "col", "property", "attribute")


def is_data(attribute: str) -> bool:
    return not attribute.startswith(("xmlns:", "xsi:")) and attribute != "xmlns"


def name_of(tag: str, attributes: dict[str, str]) -> str:
    """`<field name="id">`, as database dumps write it, stands for `<id>`. The attribute is then removed."""
    if "name" in attributes and tag.lower() in _FIELD_TAGS:
        return attributes.pop("name") or tag
    return tag


@dataclass(eq=False, slots=True)
class Node:
    """All the elements that have one path, such as `orders/order`."""

    name: str
    parent: "Node | None" = None
    children: "dict[str, Node]" = field(default_factory=dict)
    count: int = 0
    repeats: bool = False  # Whether any one parent has several.
    has_text: bool = False
    has_attributes: bool = False
    last_parent: int = -1  # The parent's `count` when this was last seen.

    @property
    def path(self) -> str:
        """From below the root element, which every path would share."""
        parent = self.parent
        return f"{parent.path}/{self.name}" if parent and parent.parent and parent.parent.parent else self.name

    def below(self, enter_repeated: bool = True) -> "Iterator[Node]":
        for child in self.children.values():
            yield child
            if enter_repeated or not child.repeats:
                yield from child.below(enter_repeated)


def outline(markup: Markup) -> Node:
    """The document's node, whose only child is the root element's."""
    outliner = _Outliner()
    for _ in parse_xml(markup, outliner):
        pass
    return outliner.node


def choose_records(document: Node, sheet: str | None) -> Node:
    """The outermost element that repeats, unless `sheet` names another."""
    outermost = [node for node in document.below(enter_repeated=False) if node.repeats]
    found = [node for node in outermost if node.children or node.has_attributes] or [_one_record(document)]
    inner = [node for node in document.below() if node.repeats and node not in found]
    if sheet is not None:
        paths = {node.path: node for node in (found if sheet == "*" else found + inner)}
        others = {node.path: node for node in document.below()}
        named = [node for node in others.values() if node.name == sheet]
        return others.get(sheet) or (named[0] if len(named) == 1 else paths[choose("element", list(paths), sheet)])
    if len(found) > 1:
        raise ChoiceNeeded("element", [{"name": node.path, "rows": node.count} for node in found])
    return found[0]


def _one_record(node: Node) -> Node:
    """Where no record repeats: what the wrappers hold, which is one record or a list of plain values."""
    while len(node.children) == 1:
        (child,) = node.children.values()
        if node.parent and child.has_text and not child.repeats:
            break
        node = child
    if not (node.children or node.has_text or node.has_attributes):
        raise no_rows()
    return node


class _Outliner:
    def __init__(self) -> None:
        self.node = Node("")
        self._depth = self._paths = 0
        self._in_schema = 0  # How deep we are in a schema that the file carries. It holds no data.

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._in_schema or (self._depth and tag.lower().endswith(":schema")):
            self._in_schema += 1
            return
        parent, name = self.node, name_of(tag, attributes)
        if (node := parent.children.get(name)) is None:
            node = parent.children[name] = Node(name, parent)
            self._paths += 1
        self._depth += 1
        if self._depth > MAX_JSON_DEPTH or self._paths > _MAX_PATHS:
            raise TabuliteError(
                "limit_exceeded",
                f"The XML is past the limit of {MAX_JSON_DEPTH} levels or {_MAX_PATHS:,} different elements. "
                "Export a flatter form of it.",
            )
        node.repeats = node.repeats or node.last_parent == parent.count
        node.has_attributes = node.has_attributes or any(map(is_data, attributes))
        node.last_parent, node.count, self.node = parent.count, node.count + 1, node

    def end(self, tag: str) -> None:
        if self._in_schema:
            self._in_schema -= 1
        else:
            self.node, self._depth = self.node.parent or self.node, self._depth - 1

    def text(self, text: str) -> None:
        if not (self._in_schema or text.isspace()):
            self.node.has_text = True
