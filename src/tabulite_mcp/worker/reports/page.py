"""A report as one HTML page, which has no script and loads nothing."""

from collections.abc import Iterator

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_PAGE_CHARS, MAX_PAGE_ROWS
from tabulite_mcp.common.results import Document
from tabulite_mcp.pages import static
from tabulite_mcp.pages.static import tag
from tabulite_mcp.pages.wording import warning_for_reader
from tabulite_mcp.worker.reports.gathering import Gathered
from tabulite_mcp.worker.reports.origins import CASTS, HEADING, Fact

Piece = str | Document  # HTML, or a chart that a painter has yet to draw.


def page(title: str, made: str, sections: list[tuple[Gathered, list[Fact]]]) -> list[Piece]:
    pieces: list[Piece] = [
        static.head(title, "report.css"),
        '<main class="report">',
        tag("h1", title),
        tag("p", made, "note"),
    ]
    room = MAX_PAGE_CHARS
    for number, (gathered, _) in enumerate(sections, 1):
        for piece in _section(number, gathered):
            pieces.append(piece)
            if (room := room - len(piece)) < 0:
                message = f"The page would be over {MAX_PAGE_CHARS >> 20} MB. Select less, or end file_name in .xlsx."
                raise TabuliteError("limit_exceeded", message)
    pieces += [tag("h2", HEADING), tag("p", CASTS, "note")]
    for number, (gathered, facts) in enumerate(sections, 1):
        pieces += [f'<section id="made-{number}">', tag("h3", gathered.section.title), "<dl>"]
        pieces += [tag("dt", fact.label) + tag("dd", fact.text, fact.kind) for fact in facts]
        pieces.append("</dl></section>")
    return [*pieces, "</main></html>"]


def _section(number: int, gathered: Gathered) -> Iterator[Piece]:
    yield f"<section>{tag('h2', gathered.section.title)}"
    if gathered.section.text:
        yield tag("p", gathered.section.text.replace("\r\n", "\n").expandtabs(4))
    if headings := dict.fromkeys(warning_for_reader(warning).heading for warning in gathered.warnings):
        summary = tag("span", " ".join(f"{heading}." for heading in headings))
        yield f'<p class="warning">{summary} <a href="#made-{number}">Details</a></p>'
    if gathered.spec:
        yield gathered.spec
    if gathered.row_count > MAX_PAGE_ROWS:
        gathered.remarks.append(f"The page has its chart alone, since a table may have {MAX_PAGE_ROWS:,} rows.")
        yield tag("p", f"Its {gathered.row_count:,} rows are too many to list here.", "note")
    else:
        shown = {index: column.text for index, column in enumerate(gathered.columns)}
        rows = [["" if cell is None else cell for cell in row] for row in gathered.rows()]
        yield static.table(gathered.names, rows, shown)
        if not gathered.row_count:
            yield tag("p", "No rows.", "note")
    yield "</section>"
