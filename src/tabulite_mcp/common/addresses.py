"""The database servers that the operator has named, and the secrets in their addresses."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tabulite_mcp.common.errors import TabuliteError

VARIABLE = re.compile(r"\$\{env\.(\w+)\}")
NAME = "[A-Za-z][A-Za-z0-9_-]{0,47}"
TITLES = {"postgresql": "PostgreSQL", "trino": "Trino"}  # By engine, as results name it.
_ENGINES = {"postgresql": "postgresql", "postgres": "postgresql", "trino": "trino"}  # By a URL's scheme.
_DIALECTS = {"postgresql": "postgres", "trino": "trino"}  # As sqlglot names them.
_SECRET_OPTION = re.compile("password|token|secret", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    name: str
    engine: str
    written: str = field(repr=False)  # Its URL, in which `${env.NAME}` stands for a variable.

    @classmethod
    def read(cls, name: str, url: str) -> "Address":
        """Its errors never repeat the URL, which may hold a password."""
        if not re.fullmatch(NAME, name):
            message = "Give a connection as NAME=URL. A name is a letter, then up to 47 letters, digits, _ and -."
            raise TabuliteError("invalid_setting", message)
        scheme, separator, _ = _filled(url).partition("://")
        if not separator or scheme not in _ENGINES:
            raise TabuliteError("invalid_setting", f"The URL of {name} must start with postgresql:// or trino://.")
        return cls(name, _ENGINES[scheme], url)

    @property
    def dialect(self) -> str:
        return _DIALECTS[self.engine]

    @property
    def url(self) -> str:
        return _filled(self.written)

    def hide_secrets(self, text: str) -> str:
        secrets = [os.environ.get(name) for name in VARIABLE.findall(self.written)]
        with suppress(ValueError):  # The client refuses such a URL, and may quote any part of it.
            parts = urlsplit(self.url)
            secrets += [parts.password, unquote(parts.password or "")]
            secrets += [value for key, value in parse_qsl(parts.query) if _SECRET_OPTION.search(key)]
        return hidden(text, [self.url, *secrets])


def expanded(text: str) -> str:
    """`text` with each `${env.NAME}` replaced by that variable's value."""
    for name in VARIABLE.findall(text):
        if not os.environ.get(name):
            raise TabuliteError("invalid_setting", f"The environment variable {name} is not set.")
    return VARIABLE.sub(lambda match: os.environ[match[1]], text)


def _filled(url: str) -> str:
    """A variable is the whole URL, or else a value within it, whose `@` or `/` must not be taken for the URL's own."""
    if VARIABLE.fullmatch(url):
        return expanded(url)
    return VARIABLE.sub(lambda match: quote(expanded(match[0]), safe=""), url)


def hidden(text: str, secrets: Iterable[str | None]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***").replace(quote(secret, safe=""), "***").replace(quote(secret), "***")
    return text


def is_server_url(text: str) -> bool:
    return text.partition("://")[0] in _ENGINES and "://" in text


def read_addresses(given: Iterable[str], queries: Path | None) -> dict[str, Address]:
    """By name: those `given` as NAME=URL, and those in the `[connections]` of a saved-queries file."""
    pairs = [(name, url) for name, _, url in (item.partition("=") for item in given)]
    addresses: dict[str, Address] = {}
    for name, url in [*pairs, *_in_file(queries).items()]:
        address = Address.read(name, url)
        if addresses.setdefault(name, address) != address:
            raise TabuliteError("invalid_setting", f"Two connections are called {name}. Rename one.")
    return addresses


def _in_file(queries: Path | None) -> Mapping[str, str]:
    with suppress(OSError, ValueError, AttributeError):  # The file's own reader explains what is wrong with it.
        declared = tomllib.loads(queries.read_text(encoding="utf-8-sig")).get("connections", {}) if queries else {}
        urls = {name: url_of(fields) for name, fields in declared.items()}
        return {name: url for name, url in urls.items() if url}
    return {}


def url_of(declared: Mapping[str, object]) -> str | None:
    """The server's URL in an entry of `[connections]`, if it is for a server. People also write it as the `path`."""
    url, path = declared.get("url"), declared.get("path")
    return url if isinstance(url, str) else path if isinstance(path, str) and is_server_url(path) else None
