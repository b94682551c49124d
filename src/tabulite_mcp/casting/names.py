"""What a column's name says of its values."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ID_ENDINGS = {"id", "no", "nr", "num", "number", "#", "key", "ref", "reference", "code", "uuid", "guid"}
_ID_NAMES = {"invoice", "order", "ticket", "receipt", "transaction", "sku", "email", "isbn", "serial"}
_LONG_IDS = {"card", "account", "acct", "phone", "mobile", "ean", "upc", "gtin", "barcode", "tracking", "imei", "iccid"}
_BIRTH = r"birth|\b(?:born|dob|d o b|bday|geb)\b|geburt|geboren|geboorte|naissance|nacimiento|nascita|nascimento"
_PAST = (
    r"\b(?:hired?|hiring|doh|doj|join(?:ed|ing)?|employed|since|died|death|deceased|married|founded|established|built"
    r"|created|opened|registered|registration|issued?|signed|sold|paid|purchased?|acquired|admitted|admission|released?"
    r"|published|ordered|(?:order|invoice|sale|transaction) date|embauche|ingreso|assunzione)\b|eintritt"
)
_FUTURE = r"\b(?:expir|due\b|until|end\b|next|plan|expect|retire|renew|matur)"
_DATE = r"\b(?:date|fecha|dob|birthdate|birthday)\b|datum\b|^day$"
_NOT_DATE = r"\w to date\b|\b(?:count|days|amount|total|sum)\b"
_DURATION = (
    r"\b(?:duration|elapsed|worked|spent|length|runtime|overtime|hours|hrs|lap|pace|durée|duración|durata)\b|dauer"
)


def words(name: str) -> list[str]:
    """`OrderID` and `order_id` both give [order, id]."""
    return [word.lower() for word in _WORD.findall(name)]


def _says(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, " ".join(words(name))))


def is_id(name: str) -> bool:
    named = words(name)
    return bool(named) and (named[-1] in _ID_ENDINGS or named[0] == "id" or " ".join(named) in _ID_NAMES)


def may_be_long_id(name: str) -> bool:
    return is_id(name) or not _LONG_IDS.isdisjoint(words(name)[-1:])


def is_date(name: str) -> bool:
    """Whether it names a date so plainly that even numbers under it are dates. `sales_to_date` does not."""
    return _says(_DATE, name) and not _says(_NOT_DATE, name) and not is_id(name)


def is_month(name: str) -> bool:
    return is_date(name) or _says(r"\b(?:month|mois|monat|mes|mês|mese|maand|period|période)\b", name)


def is_birth(name: str) -> bool:
    return _says(_BIRTH, name)


def is_past(name: str) -> bool:
    """Whether it names an event that has happened, such as a birth or a hiring."""
    return (is_birth(name) or _says(_PAST, name)) and not _says(_FUTURE, name)


def is_duration(name: str) -> bool:
    return _says(_DURATION, name)


def is_hours(name: str) -> bool:
    return _says(r"\b(?:hours|hrs|worked|overtime)\b", name)
