"""validate_table: exact counts of the rows that break each rule."""

import duckdb

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, shorten
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.common.sqltext import enclosed, identifier
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.engines.base import first_rows
from tabulite_mcp.query.engines.duckdb import WorkspaceDuckdb
from tabulite_mcp.query.execute import execute
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import ValidateTable
from tabulite_mcp.specs.rules import Rule, read_rules
from tabulite_mcp.worker.validation.faults import RuleTests

_EXAMPLES = 3
_SHOWN_COLUMNS = 6


def validate_table(session: Session, request: ValidateTable) -> Result:
    found, parsed = session.table(request.table), read_rules(request.rules)
    warnings: list[Notice] = []
    compiled = {number: RuleTests(session, found, rule) for number, rule in enumerate(parsed) if not rule.condition}
    counts = _count(session, found, compiled)
    reports = []
    for number, rule in enumerate(parsed):
        if rule.condition:
            outcome = _across_columns(session, found, rule, warnings)
        else:
            failed, by_test = counts[number]
            outcome = {"failed": failed} | ({"by_test": by_test} if failed and len(by_test) > 1 else {})
            outcome["examples"] = _examples(session, found, compiled[number]) if failed else []
        reports.append(
            {"rule": rule.model_dump(exclude_unset=True, exclude={"severity"}), "severity": rule.severity} | outcome
        )
    body = {
        "valid": not any(report["failed"] and report["severity"] == "error" for report in reports),
        "table": found.name,
        "row_count": found.entry.row_count,
        "failed_rules": sum(bool(report["failed"]) for report in reports),
    }
    return Result(body, warnings).add_page("rules", map(_brief, reports[request.offset :]), request.offset)


def _brief(report: Document) -> Document:
    """A rule is echoed to tell it from the others, for which a long list of values is not needed."""
    rule = {
        key: [*value[:5], "…"] if isinstance(value, list) and value[6:] else value
        for key, value in report["rule"].items()
    }
    return report | {"rule": rule}


def _count(session: Session, table: Table, compiled: dict[int, RuleTests]) -> dict[int, tuple[int, dict[str, int]]]:
    """One pass for all rules: for each, the rows that fail it, and those that fail each of its tests."""
    if not compiled:
        return {}
    flags = [f"{sql} AS f{n}_{i}" for n, rule in compiled.items() for i, sql in enumerate(rule.faults.values())]
    sums = []
    for number, rule in compiled.items():
        names = [f"f{number}_{index}" for index in range(len(rule.faults))]
        # Not FILTER, whose memory grows with the square of the number of tests.
        sums += [f"coalesce(count_if({test}), 0)" for test in (" OR ".join(names), *names)]
    tables = [table, *(other for rule in compiled.values() for other in rule.other_tables)]
    sql = f"SELECT {', '.join(sums)} FROM (SELECT {', '.join(flags)} FROM {relation(table)})"
    try:
        totals = iter(session.fetch(tables, sql)[0])
    except duckdb.InvalidInputException as error:
        raise TabuliteError(
            "invalid_argument", f"A pattern is not valid RE2 syntax: {shorten(str(error), 200)}."
        ) from None
    return {number: (next(totals), {test: next(totals) for test in rule.faults}) for number, rule in compiled.items()}


def _examples(session: Session, table: Table, rule: RuleTests) -> list[Document]:
    columns = list({column.index: column for column in [*rule.columns, *table.columns]}.values())
    columns = columns[: max(_SHOWN_COLUMNS, len(rule.columns))]
    fields, faults = ", ".join(column.text_field for column in columns), " OR ".join(rule.faults.values())
    sql = f"SELECT rowid + 1, {fields} FROM {relation(table)} WHERE {faults} ORDER BY rowid LIMIT {_EXAMPLES}"
    rows = session.fetch([table, *rule.other_tables], sql)
    return [_example([column.name for column in columns], row) for row in rows]


def _example(names: list[str], row: Row) -> Document:
    return {"row": row[0], "values": {name: cell and shorten(cell) for name, cell in zip(names, row[1:], strict=True)}}


def _across_columns(session: Session, table: Table, rule: Rule, warnings: list[Notice]) -> Document:
    """The caller's SQL takes the path of all caller SQL. As in a CHECK constraint, NULL passes."""
    condition = enclosed(rule.condition or "")
    mentioned = [column for column in table.columns if column.name.lower() in condition.lower()]
    names = list(dict.fromkeys(column.name for column in [*mentioned, *table.columns]))[:_SHOWN_COLUMNS]
    source = identifier(table.name)

    def run(items: str, rest: str) -> list[Row]:
        answer = execute(session, WorkspaceDuckdb(session), f"SELECT {items} FROM {rest}", first_rows(_EXAMPLES))
        warnings.extend(answer.warnings)
        return answer.value

    failed = run("count(*)", f"{source} WHERE {condition} IS FALSE")[0][0]
    numbered = f'(SELECT *, row_number() OVER () AS " place" FROM {source}) AS {source}'
    shown = ", ".join(['" place"', *map(identifier, names)])
    rows = run(shown, f"{numbered} WHERE {condition} IS FALSE ORDER BY 1 LIMIT {_EXAMPLES}") if failed else []
    return {"failed": failed, "examples": [_example(names, row) for row in rows]}
