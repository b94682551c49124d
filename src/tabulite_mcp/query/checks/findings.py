"""What a check yields: a finding, or a suspicion that becomes one if the selected rows bear it out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from tabulite_mcp.common.notices import Notice, WarningCode, examples
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit


@dataclass(frozen=True)
class Finding:
    """A warning; or, without a code, a note, which is for a certain fact where only the caller's intent is in doubt."""

    code: WarningCode | None
    message: str
    mend: Sequence[Edit] = ()  # What turns the query into `suggested_sql`, if the remedy is mechanical.
    topic: Hashable = None  # Of the findings with one topic, only the first is told. The mends of all are made.

    @classmethod
    def of(cls, notice: Notice) -> "Finding":
        """A warning that the profile gives too."""
        return cls(notice["code"], notice["message"])


def note(message: str, topic: Hashable = None) -> Finding:
    return Finding(None, message, topic=topic)


@dataclass(frozen=True)
class Hits:
    """The selected rows that meet a suspicion's condition."""

    count: int
    # How many selected rows have a value that is not NULL. None in a large table, where only the hits are scanned.
    among: int | None
    examples: list[str]
    are_ends: bool = False  # Whether the examples are only the least and the greatest, so that others may lie between.

    def quoted(self, most: int = 3) -> str:
        """The examples, worded so that they are not taken for all the values when they may not be."""
        may_be_more = self.are_ends and self.count > len(self.examples) > 1
        return "such as " * may_be_more + examples(self.examples, most)

    def share(self) -> str:
        """As in `3 of the selected 62 values`."""
        return f"{self.count} of the selected {'' if self.among is None else f'{self.among} '}values"


@dataclass(frozen=True)
class Suspicion:
    """A fault that matters only if certain values reach `node`.

    The rows that reach it are those that pass the joins, the WHERE and any CASE or FILTER around it, and then the
    filters of the outer queries that use its value. All suspicions about one SELECT are settled in one scan.
    """

    node: Node
    # Which of the stored columns behind `node` is suspected. With None, the value of `node` itself is tested, and so
    # it must not hold an aggregate or a window.
    text: Text | None
    condition: Callable[[str], str]  # From the value's SQL to a test of it, in the query's dialect.
    verdict: Callable[[Hits], Finding | None]  # Called only if some row meets the condition.
    in_table: Hits | None = None  # The hits in the whole table, if known. They save the scan when nothing is filtered.
    # Which other conditions to disregard, because they have the same fault and would hide the rows that show it.
    ignoring: Callable[[Node], bool] = lambda condition: False
    # These become the finding's. The mend is also made if another finding bears the topic out, since a fault in one
    # place, such as the WHERE, may be all that keeps the suspect rows from this one.
    topic: Hashable = None
    mend: Sequence[Edit] = ()
    needs_among: bool = False  # Whether the verdict needs `Hits.among`, however large the table is.


Outcome = Finding | Suspicion
