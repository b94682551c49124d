"""What the targets share."""

from collections.abc import Callable
from random import Random

from tabulite_mcp import Tabulite, TabuliteError

Check = Callable[[Random], str]  # Returns the kind of outcome, for the tally.
BUGS = ("internal_error", "worker_failed", "workspace_error")


def jumble(rng: Random, pieces: list[str], most: int) -> str:
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def mutated(rng: Random, parts: list, pool: list) -> list:
    """`parts` after a few insertions, deletions, replacements and repeats."""
    parts = list(parts)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        at, span = rng.randint(0, len(parts)), rng.choice([0, 1, 1, 3])
        parts[at : at + span] = rng.choice([[], [rng.choice(pool)], [rng.choice(pool)], parts[at : at + span] * 2])
    return parts


def check_import(api: Tabulite, name: str) -> str:
    """A whole import, whose receipt adds up and whose casts run."""
    result = api.import_source(name, "t", replace=True)
    receipt, casts = result["receipt"], [column["recommended_cast"] or "1" for column in result["columns"]]
    assert receipt["records"] == sum(receipt[key] for key in ("data", "header", "blank", "set_aside")), receipt
    try:
        (row,) = api.query_sql(f"SELECT count(*), count(coalesce({', '.join(casts[:50])}, 1)) FROM t")["rows"]
        api.delete_table("t", confirm=True)  # Or the next case would inherit its read options.
    except TabuliteError as error:
        raise AssertionError(error.message) from None
    assert row == [receipt["data"]] * 2, (row, receipt)
    return "imported"
