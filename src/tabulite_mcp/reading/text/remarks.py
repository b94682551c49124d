"""Wording the warnings about a text file's rows, from the `Account` that its reader kept."""

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.ranges import range_text

_NAMED_TABLES = 10


def remarks(account: Account, names: list[str], announce_footer: bool) -> tuple[list[Notice], list[Notice]]:
    """Warnings about what was set aside, and cautions about rows that were kept."""
    warnings, cautions = [], []
    if account.others:
        warnings.append(_other_tables(account))
    if account.repeats:
        message = f"Set aside {counted(account.repeats, 'row')} repeating the header."
        warnings.append(Notice(code="title_rows", message=message))
    if account.footer and announce_footer:
        message = (
            f"Set aside {counted(len(account.footer), 'row')} of totals or notes below the table: "
            f"{examples(account.footer, length=120)}. To keep every row, import again with skip_footer=0 and "
            "replace=true."
        )
        warnings.append(Notice(code="footer_rows", message=message))
    faults = []
    if account.short.count:
        faults.append(f"{counted(account.short.count, 'row')} had too few cells ({account.short}), padded with NULL.")
    if account.long.count:
        extra = names[account.width]
        faults.append(
            f"{counted(account.long.count, 'row')} had extra cells ({account.long}), kept from {extra} on. An "
            "unquoted delimiter may have shifted their values to the right, so totals may be off: see them "
            f"with WHERE {extra} IS NOT NULL."
        )
    if faults:
        message = " ".join([*faults, "Check those lines in the file; if you mend it, import it again."])
        cautions.append(Notice(code="ragged_rows", message=message))
    if account.merged.count:
        message = (
            f"In {counted(account.merged.count, 'row')} ({account.merged}) a quoted cell spans lines that each "
            "look like a whole row. If the quotes are stray ones, such as ditto or inch marks, rows were "
            'merged: import again with quote="" and replace=true.'
        )
        cautions.append(Notice(code="merged_rows", message=message))
    if account.headings.count:
        message = (
            f"{counted(account.headings.count, 'row')} after a blank line ({account.headings}) may be the header of "
            "another table, but all rows were kept as one. If so, import one table at a time with range, such "
            "as A1:F17."
        )
        cautions.append(Notice(code="footer_rows", message=message))
    return warnings, cautions


def _other_tables(account: Account) -> Notice:
    own, others = account.area, [range_text(area, account.margin) for area in sorted(account.others)]
    listed = ", ".join(others[:_NAMED_TABLES]) + (" …" if len(others) > _NAMED_TABLES else "")
    tops, lefts, bottoms, rights = zip(own, *account.others, strict=True)
    whole = Area(min(tops), min(lefts), max(bottoms), max(rights))
    message = (
        f"Read only the table at {range_text(own, account.margin)}, and left out {counted(len(others), 'other')}: "
        f'{listed}. To import one, pass range="{others[0]}" and a name as table. If all are one table, pass '
        f'range="{range_text(whole, account.margin)}" and replace=true.'
    )
    return Notice(code="other_tables", message=message)
