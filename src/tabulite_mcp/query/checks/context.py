"""What every check is given."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.kinds import Kinds
from tabulite_mcp.query.analysis.server_kinds import ServerKinds
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text, Tracer
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.findings import Outcome
from tabulite_mcp.query.checks.mending import Mending
from tabulite_mcp.query.checks.probes import Probes
from tabulite_mcp.query.checks.routes import Routes
from tabulite_mcp.specs.records import Column

N = TypeVar("N", bound=Node)
_CLEANING = ("replace", "trim", "ltrim", "rtrim", "nullif", "substr", "substring")


def cast_of(call: Node) -> Cast | None:
    """The cast that a call of TRY_… makes, unless its format is computed."""
    name = syntax.called(call)
    if name not in FUNCTIONS or not 1 <= len(call.expressions) <= 2:
        return None
    forms = [syntax.string_value(node) for node in call.expressions[1:]]
    return None if None in forms else Cast(FUNCTIONS[name], *forms)


class Context:
    def __init__(self, analysis: Analysis, facts: Facts, probes: Probes, shown: list[Sequence[Any]] | None) -> None:
        self.analysis = analysis
        self.facts = facts  # About whole columns. Each is learned once, and kept.
        self.probes = probes  # About the rows that this query selects.
        self.shown = shown  # The result's first rows, as JSON values, where the caller keeps them.
        self.mend = Mending(analysis)
        self.tracer = Tracer(analysis)
        self.routes = Routes(analysis, self.tracer, probes)
        self.rules = analysis.rules
        self.kinds = (
            ServerKinds(analysis, self.tracer) if self.rules.is_server else Kinds(self.tracer, facts.has_whole_numbers)
        )
        self.is_sqlite = analysis.dialect == "sqlite"
        self.gaps: dict[str, None] = {}  # The subjects in which a check could not settle its question.
        self._said: set[object] = set()

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(self.analysis.tree.walk())

    @cached_property
    def _calls(self) -> list[tuple[str | None, Node]]:
        return [(syntax.called(node), node) for node in self.find(exp.Anonymous)]

    @cached_property
    def _classes(self) -> set[type]:
        """Every class that some node is an instance of. Most checks look for what the query lacks."""
        return {kind for own in set(map(type, self._nodes)) for kind in own.__mro__}

    def find(self, *types: type[N]) -> Iterator[N]:
        return (node for node in (() if self._classes.isdisjoint(types) else self._nodes) if isinstance(node, types))

    def calls(self, *names: str) -> Iterator[Node]:
        return (node for name, node in self._calls if name in names)

    def show(self, node: Node) -> str:
        """An expression as the caller wrote it, near enough to paste."""
        node = self.analysis.resolved(node)
        longest_name = max((len(name.sql()) for name in node.find_all(exp.Identifier)), default=0)
        return shorten(node.sql(self.analysis.dialect, comments=False), 300 + longest_name)

    def has_said(self, *topic: object) -> bool:
        return topic in self._said

    def is_new(self, *topic: object) -> bool:
        """True the first time only, so that one fault gets one warning."""
        is_new = not self.has_said(*topic)
        self._said.add(topic)
        return is_new

    def remedy(self, text: Text, node: Node, otherwise: Cast) -> str:
        """In words, the cast to write in place of `node`, which yields `text`."""
        operand, casts = self._own_casts(text, node, otherwise)
        if others := self._differently_typed(text, operand):
            readings = (column.casts[0].sql(column.sql_name) for column in others[:3])
            return f"{' and '.join(readings)}, each where its column is read, since their formats differ"
        scale = " (which reads 50% as 0.5)" if casts and "%" in (text.column.example or "") else ""
        return " or ".join(cast.sql(self.show(operand)) for cast in casts or [otherwise]) + scale

    def recast(self, text: Text, node: Node, otherwise: Cast) -> str | None:
        """The same as SQL for a mend. None unless the profile names one cast, which leaves the scale as it is."""
        operand, casts = self._own_casts(text, node, otherwise)
        if len(casts) != 1 or self._differently_typed(text, operand) or "%" in (text.column.example or ""):
            return None
        return casts[0].sql(self.probes.sql(operand))

    def _own_casts(self, text: Text, node: Node, otherwise: Cast) -> tuple[Node, list[Cast]]:
        """The profile's casts of the kind of `otherwise`, and `node` without the cleaning that they make needless."""
        node = self.analysis.resolved(node)
        is_whole = text.keeps_meaning or (text.is_number and not text.column.is_code and otherwise.is_number)
        while is_whole and syntax.called(node) in _CLEANING:
            node = self.analysis.resolved(node.expressions[0])
        casts = [cast for cast in text.column.casts if is_whole and cast.is_date == otherwise.is_date]
        is_stacked = len({other.column.casts[0] for other in self.tracer.texts(node) if other.column.casts}) > 1
        return node, list(map(_widened, casts)) if is_stacked else casts

    def _differently_typed(self, text: Text, node: Node) -> list[Column]:
        """The typed columns behind `node`, if no one cast reads them all, as may be so in a UNION."""
        typed = [other.column for other in self.tracer.texts(node) if other.column.casts]
        own = list(map(_widened, text.column.casts[:1]))
        return typed if any([_widened(column.casts[0])] != own for column in typed) else []


def _widened(cast: Cast) -> Cast:
    """The cast that also reads fractions, or times of day."""
    if cast.type == "INTEGER":
        return Cast("REAL", cast.format)
    return Cast("DATETIME") if cast == Cast("DATE") else cast


Check = Callable[[Context], Iterator[Outcome]]
