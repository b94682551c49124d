"""Which tables a JSON object holds, and how each is laid out, judged from its outline."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.reading.readers.json_outline import Part, Place
from tabulite_mcp.reading.readers.json_stream import storable

# objects: [{"a": 1}, …]   arrays: [[1, 2], …]   columns: {"a": [1, …]} or {"a": {"0": 1, …}}
# keyed: {"u1": {"a": 1}, …}   pairs: {"2025-01-31": 1, …}
Layout = Literal["objects", "arrays", "columns", "keyed", "pairs"]

_ROWS_KEY = re.compile("(?:aa)?data(?:_?array)?|rows|rowset|values|records|results?|items|table", re.I)
_FIELDS_KEY = re.compile(
    r"\w{0,20}(?:columns|fields|headers?|meta_?data)|(?:col|column|field)_?(?:names|defs|info)|cols|schema|meta|manifest"
    "|names|head|headings|rowtype",
    re.I,
)
_FIGURES = re.compile(r"-?\d[-\d.:/ TZ+]*|[0-9a-fA-F]{8}[-0-9a-fA-F]{16,}")  # A number, a date or a UUID.
_LABEL = re.compile(r".*[\d@].*|-[-\w]{19}")  # Also `u1`, an address or a Firebase key.
_NUMBERED_WORD = re.compile(r"[a-zA-Z_ ]{5,}[12]")  # `address1` and `address2` are fields of one record.
_NEAR_KEYS = 50  # A list of fields is looked for among this many keys of an object.
_MANY = 10  # From this many rows on, a table is the point of the file, whatever stands beside it.


@dataclass(eq=False)
class Found:
    """A table in the file."""

    name: str  # Its dotted key, which is empty for the whole file.
    layout: Layout
    part: Part
    rows: int
    is_sure: bool = True  # If not, it may just be a value of a record, and is read only when named.
    columns: list[Part] = field(default_factory=list)
    fields: list[str] | None = None  # The names of its columns, if the file lists them apart.
    index: Part | None = None  # A list of the rows' labels, as in pandas' `split`.
    own: list[Part] = field(default_factory=list)  # Other parts that describe it, and so are not set aside.

    @property
    def may_be_meant(self) -> bool:
        """Whether it is enough like a table to mention when the file is read as one row."""
        if self.layout == "columns" and len(self.columns) == 1:
            return self.rows > 2 and self.part.size > 1 and self.part.holds_only("array")
        return self.rows > 2

    @cached_property
    def places(self) -> set[Place]:
        return {part.place for part in [*(self.columns or [self.part]), *self.own]}


def find_tables(root: Part) -> tuple[list[Found], list[Found]]:
    """The tables to choose from when none is named, and all that can be named."""
    every = list(_tables(root, "", []))
    sure = [table for table in every if table.is_sure]
    described = {part.place for table in sure for part in table.own}
    holders = described | {table.part.place for table in sure}
    if () in holders:
        return sure[:1], every
    sure = [each for each in sure if each.part.place not in described and not _is_within(each.part.place[:-1], holders)]
    # Objects in an array, or rows with a list of fields, outweigh a map of ids or a few lists beside them.
    if any(table.layout == "objects" or table.fields for table in sure):
        sure = [table for table in sure if table.layout == "objects" or table.fields or _is_main(table)]
    return sure, every


def _is_within(place: Place, places: set[Place]) -> bool:
    return any(place[:end] in places for end in range(len(place) + 1))


def set_aside(part: Part, table: Found, name: str = "") -> Iterator[str]:
    """The dotted keys of the values that are no part of `table`."""
    for member in part.members:
        is_stray = table.layout == "keyed" and part is table.part and member.kind not in ("object", "null")
        is_covered = _is_within(member.place, table.places)
        if member.kind == "object" and (member is table.part or not is_covered):
            yield from set_aside(member, table, _joined(name, member))
        elif is_stray or not is_covered:
            yield _joined(name, member)


def _is_main(table: Found) -> bool:
    return bool(_ROWS_KEY.fullmatch(table.part.key)) and (table.layout == "arrays" or table.rows >= _MANY)


def _joined(name: str, member: Part) -> str:
    return f"{name}.{storable(member.key)}" if len(member.place) > 1 else storable(member.key)


def _tables(part: Part, name: str, parents: list[Part]) -> Iterator[Found]:
    if part.kind == "array":
        yield from _in_array(part, name, parents)
    elif part.kind == "object":
        whole = _in_object(part, name)
        if whole:
            is_large = whole.rows >= _MANY and (whole.layout == "keyed" or len(whole.columns) > 1)
            whole.is_sure &= is_large or _stands_alone(part, parents)
            yield whole
        for member in part.members:
            yield from _tables(member, _joined(name, member), [*parents, part])
        if not whole:
            yield from _lists_beside_others(part, name)


def _stands_alone(part: Part, parents: list[Part]) -> bool:
    """Whether the file holds nothing else, or the key says that these are its rows."""
    return all(parent.size == 1 for parent in parents) or bool(_ROWS_KEY.fullmatch(part.key))


def _in_array(part: Part, name: str, parents: list[Part]) -> Iterator[Found]:
    if "object" in part.kinds:
        table = Found(name, "objects", part, part.size)
        for branch, fields in _field_lists(part, parents):
            if part.first_keys and part.first_keys <= set(fields.names or ()):
                table.own = [branch]
                break
        yield table
    elif part.holds_only("array") or (not part.size and _ROWS_KEY.fullmatch(part.key)):
        table = Found(name, "arrays", part, part.size)
        is_rows = _stands_alone(part, parents)
        lists = [pair for pair in _field_lists(part, parents) if is_rows or pair[1].size == part.width]
        if lists and not _FIELDS_KEY.fullmatch(part.key):
            branch, fields = min(lists, key=lambda pair: pair[1].size != part.width)
            table.fields, table.own = fields.names, [branch]
            for index in parents[-1].members[:_NEAR_KEYS]:
                if (index.key, index.kind, index.size) == ("index", "array", part.size):
                    table.index = None if index.is_numbered else index
                    table.own.append(index)
        is_among_its_like = all(parent.size == 1 for parent in parents[:-1]) and all(
            each.holds_only("array") for each in parents[-1].members[:_NEAR_KEYS]
        )
        table.is_sure = bool(table.fields) or (part.size > 0 and (is_rows or is_among_its_like))
        if part.size or table.fields:
            yield table


def _field_lists(rows: Part, parents: list[Part]) -> Iterator[tuple[Part, Part]]:
    """The lists that may name the fields of `rows`, the nearest first, each after the key's value that holds it."""

    def within(part: Part) -> Iterator[Part]:
        if part.names and _FIELDS_KEY.fullmatch(part.key):
            yield part
        for member in part.members:
            yield from within(member)

    for parent in reversed(parents):
        for branch in parent.members[:_NEAR_KEYS]:
            if branch is not rows and branch not in parents and _FIELDS_KEY.fullmatch(branch.key):
                yield from ((branch, fields) for fields in within(branch))


def _in_object(part: Part, name: str) -> Found | None:
    """The table that the object is as a whole."""
    members = part.members
    if not members:
        return None
    first, is_complete = members[0], len(members) == part.size <= MAX_COLUMNS
    if is_complete and first.size and all(each.is_list and each.size == first.size for each in members):
        # One list alone is as likely a record's only value, unless it is long.
        return Found(name, "columns", part, first.size, first.size > (1 if members[1:] else 2), members)
    same_keys = all(each.kind == "object" and each.keys_hash == first.keys_hash for each in members)
    if is_complete and same_keys and first.size and _holds_columns(part):
        return Found(name, "columns", part, first.size, columns=members)
    if "object" in part.kinds:
        return _keyed(part, name)
    is_series = _all_match(_FIGURES, members) or (part.size > MAX_COLUMNS and len(part.kinds) == 1)
    if is_series and part.size > 2 and not any("object" in each.kinds for each in members):
        return Found(name, "pairs", part, part.size)
    return None


def _keyed(part: Part, name: str) -> Found | None:
    """The object as records under their ids, if its values are objects that are alike."""
    records, count = [each for each in part.members if each.kind == "object"], part.kinds["object"]
    strays = part.kinds.total() - count
    if count < 2 or strays > count - 2 or not _are_alike(records):
        return None
    values = [value for record in records for value in record.members]
    holds_rows = [value.kind == "array" and bool(value.size) and not value.is_list for value in values]
    if count > MAX_COLUMNS or (_all_match(_LABEL, records) and not all(holds_rows)):
        return Found(name, "keyed", part, count, count > 2 or not _all_match(_NUMBERED_WORD, records))
    # Under words, as in `billing` and `shipping`, they may be the parts of one record, or hold a table each.
    return None if strays or any(holds_rows) else Found(name, "keyed", part, count, count > 2)


def _all_match(pattern: re.Pattern[str], parts: Iterable[Part]) -> bool:
    return all(pattern.fullmatch(part.key[:100]) for part in parts)


def _are_alike(records: list[Part]) -> bool:
    """Whether the objects have most of their keys in common."""
    keys = Counter(value.key for record in records[:100] for value in record.members)
    shared = sum(count for count in keys.values() if count > 1)
    return shared > 0 and shared >= 0.6 * keys.total()


def _holds_columns(part: Part) -> bool:
    """Whether objects with the same keys are columns, as pandas writes by default, and not rows."""
    first = part.members[0]
    if first.is_numbered:
        return first.size > 1 or part.size > 1
    if first.size < 2 or part.size < 2 or part.is_numbered:
        return first.size > MAX_COLUMNS
    if first.size > MAX_COLUMNS or (_all_match(_FIGURES, first.members) and not _all_match(_FIGURES, part.members)):
        return "object" not in first.kinds
    # A column holds one kind of value, and a row several.
    kinds = [frozenset(member.kinds) for member in part.members if member.kinds]
    is_plain = not any(each & {"object", "array"} for each in kinds)
    is_typed = all(len(each) == 1 for each in kinds) and len(set(kinds)) > 1
    # Numbers alone show nothing, but a table is seldom much wider than it is tall.
    is_tall = set(kinds) == {frozenset({"number"})} and first.size > max(part.size, 2 if part.size == 2 else _MANY)
    return is_plain and (is_typed or is_tall) and not _all_match(_LABEL, part.members)


def _lists_beside_others(part: Part, name: str) -> Iterator[Found]:
    """Lists of one length among other values. They may be columns, and go by the key of the first."""
    by_size = defaultdict(list)
    for member in part.members:
        if member.is_list and member.size:
            by_size[member.size].append(member)
    for size, columns in by_size.items():
        yield Found(_joined(name, columns[0]), "columns", part, size, False, columns)
