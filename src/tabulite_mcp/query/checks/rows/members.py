"""Finding the member of a column, such as World among countries, that is the sum of the others.

Such a member holds the greatest value of an amount, so only the labels of that value's row need to be tested.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tabulite_mcp.common.sqltext import duckdb_literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.rows import roles
from tabulite_mcp.query.checks.rows.cautions import in_columnar_copy
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.specs.scopes import Cell, Scope

_MOST_LABELS = 12
_MOST_KEYS = 6
_LONGEST_LABEL = 100
_ALL = r"all|totals?|grand total|overall|world|global|worldwide|national|both(?: sexes)?|(?:ins)?gesamt|alle|totale?s?"
_MEANS_ALL = re.compile(rf"\W*(?:{_ALL}|all \w+s)\W*", re.IGNORECASE)
_MENTIONS_ALL = re.compile(rf"\b(?:{_ALL})\b", re.IGNORECASE)
_SURELY_ALL = re.compile(r"\W*(?:world|(?:grand )?total)\W*", re.IGNORECASE)
_MANY_MEMBERS = 20
_LARGEST = 1e200  # Sums of greater amounts could overflow.


@dataclass(frozen=True)
class Member:
    column: Column
    label: str | None
    amount: Column  # The one that was tested.
    is_sum: bool  # If not, it is a World or a Total beside other aggregates, such as continents.

    @property
    def rows(self) -> Scope:
        return Scope([[Cell(self.column.name, self.label)]])


def total_members(facts: Facts, table: Table, amount: Column) -> list[Member]:
    if not amount.high or amount.high <= 0 or table.entry.row_count < 3:
        return []
    search = _Search(facts, table, amount)
    candidates = sorted(search.candidates(), key=lambda item: not _MENTIONS_ALL.search(item[1] or ""))
    found: dict[int, Member] = {}
    for column, label, share, places in candidates:
        if places not in found and (member := search.judge(column, label, share)):
            found[places] = member  # A name and a code may mark the very same rows.
    return list(found.values())


class _Search:
    def __init__(self, facts: Facts, table: Table, amount: Column) -> None:
        self._facts, self._table, self._amount = facts, table, amount
        self._value = f"CAST({roles.value_of(amount)} AS DOUBLE)"
        self._labels = [column for column in roles.leading_columns(table) if not roles.is_amount(column)][:_MOST_LABELS]
        # The rows that the import has a caution about are told as footer_rows.
        told = [in_columnar_copy(table, scope) for scope in table.record.scopes.values() if scope.rows]
        self._untold = f"{relation(table)} WHERE true" + "".join(f" AND NOT ({it})" for it in told)
        self._rows = f"{self._untold} AND {self._value} IS NOT NULL"

    def _ask(self, sql: str) -> list[Any]:
        return self._facts.ask([self._table], sql)[0]

    def candidates(self) -> Iterator[tuple[Column, str | None, float, int]]:
        """The labels of the greatest value. Each has its share of the amount's sum, and a fingerprint of its rows."""
        if not self._labels or max(self._amount.high or 0, -(self._amount.low or 0)) >= _LARGEST:
            return
        # These two run for every sum, so each reads the amount only once. In a file read in place, that is a cast.
        texts = [f"coalesce({column.text_field}, '')" for column in self._labels]
        sole = ", ".join(f"CASE WHEN min({text}) = max({text}) THEN min({text}) END" for text in texts)
        labels = self._ask(f"SELECT {sole} FROM {self._untold} AND {self._value} >= {self._amount.high!r}")
        pairs = [
            (column, label or None)
            for column, label in zip(self._labels, labels, strict=True)
            if label is not None and _may_be_label(column, label) and not self._was_told(label)
        ]
        if not pairs:
            return
        tests = [_is_label(column, label) for column, label in pairs]
        sums = ", ".join(f"sum(v) FILTER ({test}), sum(place) FILTER ({test} AND v IS NOT NULL)" for test in tests)
        rows = f"SELECT *, rowid AS place, {self._value} AS v FROM {self._untold}"
        whole, *found = self._ask(f"SELECT sum(v), {sums} FROM ({rows})")
        for (column, label), own, places in zip(pairs, found[::2], found[1::2], strict=True):
            if whole:
                yield column, label, own / whole, places

    def _was_told(self, label: str) -> bool:
        """By a caution that has no scope, as those of older releases."""
        record = self._table.record
        messages = (item["message"] for item in record.cautions if item["code"] == "footer_rows")
        return bool(label) and any(label in message for message in messages if message not in record.scopes)

    def judge(self, column: Column, label: str | None, share: float) -> Member | None:
        is_named = bool(_MEANS_ALL.fullmatch(label or ""))
        if not (is_named or abs(share - 0.5) < 0.005):
            return None
        for keys in self._keys(column, label):
            if self._adds_up(column, label, keys):
                return Member(column, label, self._amount, is_sum=True)
        if _SURELY_ALL.fullmatch(label or "") and self._towers(column, label):
            return Member(column, label, self._amount, is_sum=False)
        return None

    def _keys(self, column: Column, label: str | None) -> list[list[Column]]:
        """The sets of columns, such as the year, within whose values the member may be a sum."""
        others, test = [other for other in self._labels if other is not column], _is_label(column, label)
        spans = "".join(f", count(DISTINCT {other.text_field})" for other in others)
        count, *spreads = self._ask(f"SELECT count(*){spans} FROM {self._rows} AND {test}")
        varying = [other for other, spread in zip(others, spreads, strict=True) if spread > 1]
        if count == 1 or not varying:
            return [[]] if count == 1 else []
        alone = [[other] for other, spread in zip(others, spreads, strict=True) if spread == count]
        without_one = [[other for other in varying if other is not spare] for spare in varying if len(varying) > 2]
        tries = {tuple(key.index for key in keys): keys for keys in [varying, *alone, *without_one]}
        return list(tries.values())[:_MOST_KEYS]

    def _adds_up(self, column: Column, label: str | None, keys: list[Column]) -> bool:
        """Whether, for most keys, the member has one row, which is the sum of the other rows."""
        test, value = _is_label(column, label), self._value
        groups = (
            f"SELECT sum({value}) FILTER ({test}) AS own, count(*) FILTER ({test}) AS own_rows, "
            f"sum({value}) FILTER (NOT {test}) AS rest, count(*) FILTER (NOT {test} AND {value} <> 0) AS parts "
            f"FROM {self._rows} GROUP BY {', '.join(key.text_field for key in keys) or '()'}"
        )
        # The plainer the label, the more is allowed for rounding and for small members that are left out.
        is_named, is_hinted = _MEANS_ALL.fullmatch(label or ""), _MENTIONS_ALL.search(label or "")
        slack = "0.02" if is_named else "0.001" if is_hinted else "CASE WHEN keys > 3 THEN 0.001 ELSE 1e-9 END"
        fits = f"own_rows = 1 AND abs(own - rest) <= abs(own) * {slack}"
        digits = "least(length(trim(replace(CAST(abs(own) AS VARCHAR), '.', ''), '0')), 6)"
        keys_seen, fitting, evidence = self._ask(
            f"SELECT count(*), count(*) FILTER ({fits}), sum({digits}) FILTER ({fits} AND parts > 1) "
            f"FROM (SELECT *, count(*) OVER () AS keys FROM ({groups}) WHERE own_rows > 0 AND parts > 0)"
        )
        # Small numbers add up by chance, and many digits do not.
        return bool(fitting >= 0.8 * keys_seen and (evidence or 0) >= (1 if is_named else 2 if is_hinted else 4))

    def _towers(self, column: Column, label: str | None) -> bool:
        """Whether it is the largest of many members, by a factor that one of equal rank would hardly have."""
        sums = f"SELECT {_is_label(column, label)} AS is_own, sum({self._value}) AS s FROM {self._rows}"
        count, own, largest, usual = self._ask(
            f"SELECT count(*), max(s) FILTER (is_own), max(s), median(s) FROM ({sums} GROUP BY {column.text_field})"
        )
        return bool(count >= _MANY_MEMBERS and own == largest and own >= count / 2 * usual)


def _may_be_label(column: Column, text: str) -> bool:
    """A number or a date is no total's label, unless its column holds codes."""
    is_plain = not column.casts or column.is_code or column.casts[0].read(text) is None
    return is_plain and len(text) <= _LONGEST_LABEL and "\0" not in text


def _is_label(column: Column, label: str | None) -> str:
    return f"({column.text_field} IS NOT DISTINCT FROM {'NULL' if label is None else duckdb_literal(label)})"
