"""Writing a parsed query, or a part of it, back as SQL in its own dialect, with some nodes changed."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from sqlglot import Dialect, exp
from sqlglot.generator import Generator

from tabulite_mcp.query.analysis.syntax import Node


class Edit(NamedTuple):
    """`change` is given a copy of `node`, in which the edits below it are already made, and returns its replacement."""

    node: Node
    change: Callable[[Node], Node]


def verbatim(sql: str) -> Node:
    """A node that is written as exactly this SQL."""
    return exp.Var(this=sql)


def written_as(node: Node, sql: str) -> Edit:
    return Edit(node, lambda _: verbatim(sql))


def to_sql(node: Node, dialect: str, edits: Iterable[Edit] = ()) -> str:
    """`node` itself is left as it is. Edits of nodes outside it are ignored."""
    holder = exp.Paren(this=node.copy())  # So that the root too can be replaced.
    if edits := sorted(edits, key=lambda edit: -edit.node.depth):
        copies = {id(original): copy for original, copy in zip(node.walk(), holder.this.walk(), strict=True)}
        for edit in edits:
            if old := copies.get(id(edit.node)):
                place = old.replace(verbatim(""))  # Taken out first, so that `change` may reuse it in a new node.
                copies[id(edit.node)] = place.replace(edit.change(old))
    known, generator = _writer(dialect)
    sql: str = generator(dialect=known, normalize_functions=False, comments=False).generate(holder.this, copy=False)
    return sql


@cache
def _writer(dialect: str) -> tuple[Dialect, Any]:
    known = Dialect.get_or_raise(dialect)
    base = known.generator_class
    if dialect != "sqlite":
        return known, base
    # sqlglot would write CAST(x AS DATE) as DATE(x), and NUMERIC as REAL. To SQLite those mean something else.
    types = base.TYPE_MAPPING | {exp.DType.DECIMAL: "NUMERIC", exp.DType.BOOLEAN: "BOOLEAN"}
    return known, type("VerbatimGenerator", (base,), {"cast_sql": Generator.cast_sql, "TYPE_MAPPING": types})
