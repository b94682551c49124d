"""The named formats of a rule. They test the form of a value, not that it exists."""

from tabulite_mcp.common.sqltext import duckdb_list, literal

_LABEL = r"[\pL\pN](?:[\pL\pN-]*[\pL\pN])?"
_ATOM = r"[\pL\pN!#$%&'*+/=?^_`{|}~-]+"
_PATTERNS = {
    "email": rf"{_ATOM}(?:\.{_ATOM})*@(?:{_LABEL}\.)+\pL[\pL\pN-]*[\pL\pN]",
    "url": rf"(?i:https?|ftps?)://(?:[^\s/@]+@)?(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9A-Fa-f:.]+\])(?::[0-9]{{1,5}})?(?:[/?#]\S*)?",
    "uuid": "[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "phone": r"\(?\+?[0-9](?:[ ()./-]{0,3}[0-9]){6,14}",
}


def has_format(name: str, text: str) -> str:
    if name in _PATTERNS:
        return f"regexp_full_match({text}, {literal(_PATTERNS[name])})"
    if name == "iban":
        return _is_iban(f"upper(replace({text}, ' ', ''))")
    return f"upper({text}) IN ({duckdb_list(_iso_codes(name))})"


def _is_iban(compact: str) -> str:
    """ISO 13616: with its first four signs moved to the end and A as 10, the number is 1 modulo 97."""
    values = (
        f"list_transform(string_split({compact}[5:] || {compact}[1:4], ''), lambda c: ascii(c) - if(c > '9', 55, 48))"
    )
    remainder = f"list_reduce({values}, lambda r, d: (r * if(d > 9, 100, 10) + d) % 97)"
    return f"CASE WHEN regexp_full_match({compact}, '[A-Z]{{2}}[0-9]{{2}}[A-Z0-9]{{11,30}}') THEN {remainder} = 1 END"


def _iso_codes(name: str) -> list[str]:
    import pycountry  # Its lists take a moment to load, and few rules need them.

    if name == "currency":
        return [currency.alpha_3 for currency in pycountry.currencies]
    # Three letters name thousands of languages, so only those that also have two are taken.
    entries = pycountry.countries if name == "country" else pycountry.languages
    return [code.upper() for entry in entries if hasattr(entry, "alpha_2") for code in (entry.alpha_2, entry.alpha_3)]
