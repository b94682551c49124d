"""A year in the books of an invented software business: customers, plans, subscriptions and invoices."""

import csv
from calendar import monthrange
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Row = dict[str, object]


class _Plan(NamedTuple):
    plan_id: str
    name: str
    seat_price: int  # Cents a month.
    most_seats: int


_SEED = 2025
_YEAR = 2025
_CUSTOMERS = 420
# In these three tables, each value is the key's weight in a random choice.
_PLANS = {
    _Plan("P1", "Starter", 790, 5): 30,
    _Plan("P2", "Team", 1450, 25): 42,
    _Plan("P3", "Business", 2390, 60): 21,
    _Plan("P4", "Enterprise", 3900, 150): 7,
}
_COUNTRIES = {"United States": 34, "Germany": 18, "United Kingdom": 16, "France": 11, "Canada": 9, "Japan": 7}
_INDUSTRIES = {"software": 28, "retail": 22, "finance": 16, "health": 14, "education": 12, "logistics": 8}
_NAME_PARTS = (
    ("Alder", "Brine", "Copper", "Drift", "Ember", "Flint", "Gorse", "Heath", "Inlet", "Kelp", "Loam", "Moss"),
    ("brook", "cliff", "field", "gate", "haven", "mere", "ridge", "stead"),
    (" Labs", " Works", " Group", " Systems", " Partners", " Studio"),
)


class _Dice:
    """Seeded random choices. All are built on `random()`, the only method whose sequence is stable across Pythons."""

    def __init__(self) -> None:
        self.chance = Random(_SEED).random

    def below(self, limit: int) -> int:
        return int(self.chance() * limit)

    def pick(self, weights: Mapping[T, int]) -> T:
        return [item for item, weight in weights.items() for _ in range(weight)][self.below(sum(weights.values()))]

    def day(self, first: date, last: date) -> date:
        return first + timedelta(self.below((last - first).days + 1))


def write_dataset(folder: Path) -> None:
    """Write the four CSV files into a folder. They are the same, byte for byte, every time."""
    tables: dict[str, list[Row]] = {"customers": [], "subscriptions": [], "invoices": []}
    tables["plans"] = [{"plan_id": it.plan_id, "name": it.name, "seat_price": _money(it.seat_price)} for it in _PLANS]
    for table, row in _rows(_Dice()):
        tables[table].append(row)
    by_date = sorted(tables["invoices"], key=lambda row: str(row["issued_on"]))
    tables["invoices"] = [{"invoice_id": f"INV-{number:05}"} | row for number, row in enumerate(by_date, 1)]
    folder.mkdir(parents=True, exist_ok=True)
    for table, rows in tables.items():
        _write(folder / f"{table}.csv", rows)


def _rows(dice: _Dice) -> Iterator[tuple[str, Row]]:
    companies = sorted(map("".join, product(*_NAME_PARTS)), key=lambda _: dice.chance())
    subscriptions = 0
    for number, company in enumerate(companies[:_CUSTOMERS], 1):
        signed_up = dice.day(date(_YEAR - 2, 1, 1), date(_YEAR, 11, 30))
        customer: Row = {"customer_id": f"C{number:03}"}
        place = {"country": dice.pick(_COUNTRIES), "industry": dice.pick(_INDUSTRIES)}
        yield "customers", {**customer, "company": company, **place, "signed_up_on": signed_up}
        # Nobody takes a plan twice, so a plan has as many subscribers as subscriptions.
        for plan in dict.fromkeys(dice.pick(_PLANS) for _ in range(dice.pick({0: 4, 1: 76, 2: 20}))):
            subscriptions += 1
            yield from _subscription(dice, {"subscription_id": f"S{subscriptions:04}"} | customer, plan, signed_up)


def _subscription(dice: _Dice, ids: Row, plan: _Plan, signed_up: date) -> Iterator[tuple[str, Row]]:
    year_end = date(_YEAR, 12, 31)
    started = signed_up + timedelta(dice.below(30))
    ended = dice.day(started, year_end) if dice.chance() < 0.15 else None
    seats = 1 + dice.below(plan.most_seats)
    billing, months = dice.pick({("monthly", 1): 7, ("annual", 12): 3})
    terms: Row = {"plan_id": plan.plan_id, "seats": seats, "billing": billing, "started_on": started}
    yield "subscriptions", ids | terms | {"status": "cancelled" if ended else "active", "ended_on": ended}
    for month in range(1, 13) if months == 1 else [started.month]:
        issued = date(_YEAR, month, min(started.day, monthrange(_YEAR, month)[1]))
        if started <= issued <= (ended or year_end):
            status = dice.pick({"paid": 1, "open": 2} if month == 12 else {"paid": 24, "overdue": 1})
            # As in real exports, someone has typed a word over a few of the amounts.
            is_disputed = status == "overdue" and dice.chance() < 0.05
            amount = "disputed" if is_disputed else _money(plan.seat_price * seats * months)
            yield "invoices", ids | {"issued_on": issued, "amount": amount, "status": status}


def _money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


def _write(file: Path, rows: Sequence[Row]) -> None:
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
