"""Flattening the nested results of validate_table and diff_tables into tables for a terminal."""

from tabulite_mcp.common.results import Document, dumps


def _pairs(values: Document) -> str:
    return " ".join(f"{name}={value if isinstance(value, str) else dumps(value)}" for name, value in values.items())


def _table(records: list[Document], *leading: tuple[str, list[object]]) -> Document:
    """The records as columns and rows, after our own `leading` columns.

    Rows are lists and not dicts, since a user's column may have the same name as one of ours, such as `row`.
    """
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [
        [*(values[index] for _, values in leading), *(record.get(name) for name in names)]
        for index, record in enumerate(records)
    ]
    return {"columns": [*(name for name, _ in leading), *names], "rows": rows}


def _validation(document: Document) -> Document:
    rules, examples = [], {}
    for result in document.get("rules", []):
        rule = dict(result)
        found = rule.pop("examples", [])
        rules.append({key: _pairs(value) if isinstance(value, dict) else value for key, value in rule.items()})
        if found:
            numbers = [example["row"] for example in found]
            table = _table([example["values"] for example in found], ("row", numbers))
            examples[f"Rows that break {rules[-1]['rule']}"] = table
    return document | {"rules": rules} | examples if rules else document


def _difference(document: Document) -> Document:
    flat = dict(document)
    flat |= {name: value for name, value in flat.pop("schema", {}).items() if value}
    if types := flat.get("changed_types"):
        flat["changed_types"] = _table(types)
    for kind, found in flat.pop("examples", {}).items():
        if found and kind == "changed":
            rows = [
                [_pairs(change["key"]), name, old, change["right"].get(name)]
                for change in found
                for name, old in change["left"].items()
            ]
            flat["Examples of changed rows"] = {"columns": ["key", "column", "left", "right"], "rows": rows}
        elif found:
            flat[f"Examples of {kind} rows"] = _table(found)
    return flat


_LAYOUTS = {"validate_table": _validation, "diff_tables": _difference}


def flatten(tool: str, document: Document) -> Document:
    return _LAYOUTS[tool](document) if tool in _LAYOUTS else document
