"""Telling from names and values which columns hold units, and which amounts they apply to."""

import re
from functools import lru_cache

from tabulite_mcp.specs.records import Column, Table


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CURRENCIES = _set(
    "usd eur gbp jpy cny rmb chf cad aud nzd inr brl mxn sek nok dkk pln czk huf rub try zar krw sgd hkd twd thb idr "
    "myr php vnd aed sar ils egp ngn kes ars clp cop btc eth $ € £ ¥ ₹ dollar euro pound yen cent"
)
_UNITS = _CURRENCIES | _set(
    "mg mcg ug µg g kg t lb oz gram kilo kilogram ton tonne mm cm m km in ft yd mi meter metre mile inch feet ml cl dl "
    "l liter litre gal gallon m2 m3 sqm sqft ha acre ms s sec second min minute h hr hour day week month year season "
    "w kw mw wh kwh mwh gwh kj kcal b kb mb gb tb k bn thousand million billion mio ths % pc pct percent percentage "
    "number count index ppm ppb mmol mol c f celsius fahrenheit mph kph kmh psi bar kpa "
    "each ea piece box pack case dozen"
)
_CURRENCY_NAMES = _set("currency ccy curr cur währung waehrung devise moneda valuta")
_UNIT_NAMES = _set("unit uom einheit unité unidad")
_FILLERS = _set("code name of measure measurement iso symbol type id")
_MONEY = _set(
    "amount amt price cost total subtotal value revenue sale salary pay wage fee tax balance spend spent income profit "
    "budget payment paid debit credit charge expense gross net compensation goal pledged betrag preis montant importe "
    "bedrag umsatz"
)
_QUANTITIES = _set("value amount quantity qty result reading measurement dose concentration weight volume size level")
_COUNTS = _set("quantity qty count unit item number num hour night day")
_NOT_AMOUNTS = _set(
    "id no year month date rate pct percent ratio fx base converted normalized lat lon latitude longitude"
)
_SIDE_NAMES = _set("dr cr drcr crdr dc cd d c debit credit af bij soll haben sh h type sign side indicator direction")
_SIDES = [_set(pair) for pair in ("dr cr", "d c", "debit credit", "af bij", "s h", "soll haben", "dbit crdt")]


def singular(word: str) -> str:
    word = word.rstrip(".")
    return word.removesuffix("s") if len(word) > 2 and word != "ths" else word


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return frozenset(map(singular, re.findall(r"[^\W_]+|[$€£¥₹%]", spaced)))


def are_units(values: list[str]) -> bool:
    """Whether most of these are units. A column named `unit` may as well hold flats or departments."""
    return 2 * sum(bool(_words(value.lower()) & _UNITS) for value in values) > len(values)


def side_columns(table: Table, amount: Column) -> list[Column]:
    """The columns that may say whether an amount, which has no sign of its own, is a debit or a credit."""
    if amount.low is None or amount.low < 0 or not _words(amount.name) & _MONEY - {"debit", "credit", "balance"}:
        return []
    return [column for column in table.columns if not column.casts and _words(column.name) & _SIDE_NAMES]


def are_sides(values: list[str]) -> bool:
    return set(values) in _SIDES


def is_currency(column: Column) -> bool:
    return bool(_words(column.name) & _CURRENCY_NAMES)


def is_count(column: Column) -> bool:
    words = _words(column.name)
    return bool(words & _COUNTS) and not words & _MONEY


def unit_columns(table: Table, amount: Column) -> list[Column]:
    """The columns that, by their names and places, may give the unit of `amount`."""
    return [
        column for column in table.columns if not column.casts and column.values and _governs(table, column, amount)
    ]


def _governs(table: Table, unit: Column, amount: Column) -> bool:
    names, words = _words(unit.name), _words(amount.name)
    if not names & (_CURRENCY_NAMES | _UNIT_NAMES) or words & (_NOT_AMOUNTS | _CURRENCIES):
        return False
    subject = names - _CURRENCY_NAMES - _UNIT_NAMES - _FILLERS  # As in salary_currency.
    if subject and any(subject <= _words(other.name) for other in table.columns if other.casts):
        return subject <= words and not (words - subject) & _UNITS
    if is_currency(unit):
        return bool(words & _MONEY) or (unit.index == amount.index + 1 and not words & (_COUNTS | _UNITS))
    is_just_before = unit.index == amount.index + 1 and not words & (_MONEY | _UNITS)
    return is_just_before or (bool(words & _QUANTITIES) and not words & _UNITS and not _is_value_of_goods(table, words))


def _is_value_of_goods(table: Table, words: frozenset[str]) -> bool:
    """Beside a quantity, an amount or a value is money, and the unit is the quantity's."""
    return bool(words & _MONEY) and any(
        _words(column.name) & (_QUANTITIES - _MONEY) for column in table.columns if column.casts
    )
