"""The grammar of TRY_BOOLEAN."""

import re

from tabulite_mcp.casting.grammar import PLAIN_PAD, Grammar, any_case
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import literal

# Pairs that the profiler looks for, besides the plain words.
FORMATS = ("on/off", "ja/nein", "oui/non", "sí/no", "si/no", "sim/não", "ja/nee", "wahr/falsch", "vrai/faux")


def _words(true: list[str], false: list[str]) -> Grammar:
    yes, no = (f"{PLAIN_PAD}(?:{'|'.join(map(any_case, words))}){PLAIN_PAD}" for words in (true, false))
    is_yes, is_no = re.compile(yes).fullmatch, re.compile(no).fullmatch
    return Grammar(
        lambda text: 1 if is_yes(text) else 0 if is_no(text) else None,
        lambda dialect, operand: (
            f"CASE WHEN {dialect.matches(operand, yes)} THEN CAST(1 AS BIGINT)"
            f" WHEN {dialect.matches(operand, no)} THEN CAST(0 AS BIGINT) END"
        ),
    )


def plain() -> Grammar:
    return _words(["true", "t", "yes", "y", "1"], ["false", "f", "no", "n", "0"])


def formatted(pair: str) -> Grammar:
    """The grammar for a true word and a false one, given as `ja/nein`."""
    match = re.fullmatch(r"(\w{1,20})/(\w{1,20})", pair)
    if not match or match[1].lower() == match[2].lower():
        raise TabuliteError(
            "unknown_format",
            f"Unknown boolean format {literal(pair)}. Give the true word and the false one, as in 'ja/nein'.",
        )
    return _words([match[1]], [match[2]])
