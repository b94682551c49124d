"""How the dialects differ, in what matters to the checks."""

from typing import NamedTuple


class Rules(NamedTuple):
    is_server: bool = False  # Columns have declared types, and there is no profile or columnar copy of them.
    divides_integers: bool = True  # 7 / 2 is 3.
    keeps_scale: bool = False  # A quotient or an average of decimals has no more places than they have.
    sums_reals_roughly: bool = False  # A sum of single-precision values is kept in single precision.
    drops_inner_order: bool = False  # A subquery's ORDER BY is ignored unless it has a LIMIT.
    real_one: str = "1.0"  # The factor that makes a division keep its whole fraction.


RULES = {
    "sqlite": Rules(),
    "duckdb": Rules(divides_integers=False),
    "postgres": Rules(is_server=True, sums_reals_roughly=True),
    "trino": Rules(is_server=True, keeps_scale=True, drops_inner_order=True, real_one="1e0"),
}
