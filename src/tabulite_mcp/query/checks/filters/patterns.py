"""A query's searches in stored text: LIKE, ILIKE, GLOB, instr(), contains() and their kin, all read as LIKE."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context

_MOST_PATTERNS = 20
# Functions of a text and a part of it, with the LIKE pattern that each amounts to.
_POSITIONS = {"instr": "%{}%", "strpos": "%{}%"}
_SEARCHES = {"contains": "%{}%", "starts_with": "{}%", "prefix": "{}%", "ends_with": "%{}", "suffix": "%{}"}
_WORDS = re.compile(r"(?:[^\W_]| )+")

Folding = Literal["none", "ascii", "all"]


@dataclass(frozen=True, eq=False)
class Pattern:
    node: Node  # The whole test, such as `instr(a, 'x') > 0`.
    subject: Node
    literal: Node
    text: Text
    like: str  # The LIKE pattern that it amounts to.
    folding: Folding  # The letters whose case it ignores.
    is_negated: bool  # Whether `node` is true for values that do not match.

    def matches(self, value: str) -> bool:
        flags = {"none": re.NOFLAG, "ascii": re.IGNORECASE | re.ASCII, "all": re.IGNORECASE}[self.folding]
        return like_matches(self.like, value, flags)


def like_matches(like: str, value: str, flags: re.RegexFlag = re.NOFLAG) -> bool:
    """Each piece between the % signs is sought once, from the left, so that no pattern can take long."""
    first, *pieces = (re.escape(piece).replace("_", ".") for piece in like.split("%"))
    flags |= re.DOTALL
    if not pieces:
        return bool(re.fullmatch(first, value, flags))
    found = re.match(first, value, flags)
    for piece in [*pieces[:-1], pieces[-1] + r"\Z"]:
        found = found and re.compile(piece, flags).search(value, found.end())
    return bool(found)


def patterns(query: Context) -> list[Pattern]:
    found = [
        Pattern(node, subject, syntax.unwrap(written), text, like, folding, is_negated)
        for node, subject, written, like, folding, is_negated in _searches(query)
        if len(like) <= 200
        for text in query.tracer.texts(subject)
    ]
    return found[:_MOST_PATTERNS]


def _searches(query: Context) -> Iterator[tuple[Node, Node, Node, str, Folding, bool]]:
    for node in query.find(exp.Like, exp.ILike, exp.Glob, exp.RegexpLike, exp.StartsWith, exp.StrPosition):
        part = node.args.get("substr") or node.expression
        value = syntax.string_value(part)
        if not value:
            continue
        if isinstance(node, exp.Like | exp.ILike):
            folding: Folding = "all" if isinstance(node, exp.ILike) else "ascii" if query.is_sqlite else "none"
            whole = node.parent if isinstance(node.parent, exp.Escape) else node
            if whole is node or whole.expression.name not in value:
                yield whole, node.this, part, value, folding, bool(node.args.get("negate"))
        elif isinstance(node, exp.Glob):
            if not re.search(r"[\[%_]", value):
                yield node, node.this, part, value.replace("*", "%").replace("?", "_"), "none", False
        elif isinstance(node, exp.StrPosition):
            yield from _position_test(node, node.this, part, value)
        elif _WORDS.fullmatch(value):
            yield (
                node,
                node.this,
                part,
                f"{value}%" if isinstance(node, exp.StartsWith) else f"%{value}%",
                "none",
                False,
            )
    for call in query.calls(*_POSITIONS, *_SEARCHES, "regexp_matches"):
        name = syntax.called(call) or ""
        if len(call.expressions) != 2 or not (value := syntax.string_value(call.expressions[1])):
            continue
        subject, part = call.expressions
        if name in _POSITIONS:
            yield from _position_test(call, subject, part, value)
        elif _WORDS.fullmatch(value) or (name in _SEARCHES and not re.search("[%_]", value)):
            yield call, subject, part, _SEARCHES.get(name, "%{}%").format(value), "none", False


def _position_test(
    call: Node, subject: Node, part: Node, value: str
) -> Iterator[tuple[Node, Node, Node, str, Folding, bool]]:
    """A position is a search where it is only tested for zero, and not where it cuts the text."""
    holder = call.parent
    if holder is None or re.search("[%_]", value):
        return
    if isinstance(holder, exp.Where | exp.Connector | exp.Not) or (isinstance(holder, exp.If) and holder.this is call):
        yield call, subject, part, f"%{value}%", "none", False
    elif isinstance(holder, exp.Binary) and holder.this is call:
        test = (type(holder), syntax.number_value(holder.expression))
        if test in ((exp.GT, 0), (exp.NEQ, 0), (exp.GTE, 1), (exp.EQ, 0)):
            yield holder, subject, part, f"%{value}%", "none", isinstance(holder, exp.EQ)
