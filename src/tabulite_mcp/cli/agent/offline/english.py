"""English words, plurals and word lists for guessing what a name means. Nothing here is specific to one dataset."""

import re
import unicodedata

CODES = {"id", "key", "code", "no", "nr", "number", "ref", "sku", "uuid", "zip", "year", "#"}
UNITS = {"usd", "eur", "gbp", "chf", "$", "€", "£", "kg", "g", "km", "m", "cm", "mm"}
QUALIFIERS = UNITS | {"total", "net", "gross", "annual", "monthly"}
EARNINGS = {"revenue", "sales", "income", "earnings", "turnover", "takings", "proceeds", "profit", "salary", "wages"}
TRADE = {"sale", "order", "invoice"}  # In tables of these, an amount or a total is money earned.
ADDITIVE = EARNINGS - {"salary"} | {"amount", "quantity", "qty", "units", "count", "spend", "total"}
PEOPLE = {"customer", "client", "user", "member", "account", "person"}
DESTINATIONS = {"to", "dest", "destination", "arrival", "recipient", "target"}
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]

# A word, a number or one symbol. Symbols other than quotes and commas count as words, so that a `>` or `%` makes the
# question fail to parse and is not ignored.
_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*(?![^\W_])|[^\W_]+|[^\w\s,'\"‘’“”]")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
JOINERS = set("-.()[]")


def folded(text: str) -> str:
    """The text in lower case and with single spaces, exactly as our SQL function FOLD gives it."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def words(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def name_words(name: str) -> list[str]:
    """The words of `order_date`, `OrderDate` or `Order date`."""
    return [word for word in words(_CAMEL_CASE_BOUNDARY.sub(" ", name)) if word not in JOINERS]


def singulars(word: str) -> set[str]:
    """The word, and whatever it may be the plural of."""
    rules = [("(?<=..[^s])s$", ""), ("(?<=[sxzho])es$", ""), ("ies$", "y"), ("people$", "person"), ("(?<=id)s$", "")]
    return {word} | {re.sub(ending, singular, word) for ending, singular in rules}


def doers(noun: str) -> set[str]:
    """Those who do what the noun names: subscriptions have subscribers, and visits have visitors."""
    stems = {re.sub("(ation|ion|ing|ment|al|e)$", "", re.sub("ption$", "b", word)) for word in singulars(noun)}
    return {stem + ending for stem in stems for ending in ("er", "or")}


def listed(items: list[str], conjunction: str = "and") -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]
