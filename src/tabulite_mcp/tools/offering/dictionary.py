"""A table's profile as a data dictionary in Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.markdown import code, escape, row
from tabulite_mcp.common.notices import counted, examples, shorten
from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.builtin.tables import sample_table
from tabulite_mcp.tools.runtime.calls import Call

_HEADINGS = ("Column", "Type", "Missing", "Invalid", "Cast", "Examples", "Notes")
_SAMPLED_ROWS = 10
_MAX_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


def first_values(call: Call, profile: Document, offset: str | None) -> dict[str, list[str]]:
    """A few different values from the first rows, for each column of a profile that starts at `offset`."""
    found: dict[str, list[str]] = {}
    page: Document = {"next_offset": offset}
    while "next_offset" in page and len(found) < len(profile["columns"]):
        arguments = {"table": profile["table"], "limit": _SAMPLED_ROWS, "offset": page["next_offset"]}
        try:
            page = sample_table.run(call, arguments)
        except TabuliteError as error:
            if error.code != "limit_exceeded":
                raise
            break  # Not one row fits in a result. `render` says which columns have no examples for that.
        for index, name in enumerate(page["columns"]):
            values = (shorten(str(cells[index]), _EXAMPLE_LENGTH) for cells in page["rows"] if cells[index] is not None)
            found[name] = list(dict.fromkeys(values))[:_MAX_EXAMPLES]
    return found


def render(profile: Document, values: Mapping[str, Sequence[str]]) -> str:
    facts = [f"{counted(profile['row_count'], 'row')}{_origin(profile)}."]
    if "user_note" in profile:
        facts.append(f"The user's note: {escape(profile['user_note'])}")
    if profile.get("duplicate_rows"):
        facts.append(f"Duplicates: {counted(profile['duplicate_rows'], 'row')}.")
    facts.append("Every column is stored as text; its cast reads it as its type. Examples are from the first rows.")
    if "note" in profile:
        facts.append(escape(profile["note"]))
    lines = [f"# {escape(profile['table'])}", "", " ".join(facts), ""]
    if warnings := profile.get("warnings"):
        lines += [*(f"- Warning (`{item['code']}`): {escape(item['message'])}" for item in warnings), ""]
    lines += [row(_HEADINGS), row("---" for _ in _HEADINGS)]
    for column in profile["columns"]:
        name = column["name"]
        cells = (
            escape(name),
            column["logical_type"],
            str(column["nulls"]),
            str(column["invalid"]),
            code(column["recommended_cast"] or ""),
            ", ".join(map(escape, values[name])) if name in values else "*too long to show*",
            " ".join(_notes(column, name in profile.get("unique_keys", ()))),
        )
        lines.append(row(cells))
    if profile.get("truncated"):
        lines += ["", "Texts that end in … were cut to fit."]
    if "next_uri" in profile:
        lines += ["", f"More columns follow in <{profile['next_uri']}>."]
    return "\n".join(lines) + "\n"


def _origin(profile: Document) -> str:
    if profile["source"]:
        return f", imported from {escape(profile['source'])}"
    return f", saved from {escape(', '.join(profile['made_from']))}" if "made_from" in profile else ""


def _notes(column: Document, is_key: bool) -> Iterator[str]:
    if "user_note" in column:
        yield f"The user's note: {escape(column['user_note'])}"
    if is_key:
        yield "Unique, and never missing."
    if "note" in column:
        yield escape(column["note"])
    if (nearly := column.get("nearly")) and nearly["invalid"]:
        unread = escape(examples(nearly["invalid_examples"], length=_EXAMPLE_LENGTH))
        yield f"{nearly['logical_type']} but for {counted(nearly['invalid'], 'value')}, such as {unread}."
    if "candidate_casts" in column:
        yield f"Ambiguous: {' or '.join(map(code, column['candidate_casts']))}."
