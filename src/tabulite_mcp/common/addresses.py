"""The database servers that the operator has named, and the secrets in their addresses."""

import base64
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from tabulite_mcp.common.errors import TabuliteError

VARIABLE = re.compile(r"\$\{env\.(\w+)\}")
NAME = "[A-Za-z][A-Za-z0-9_-]{0,47}"
TITLES = {"postgresql": "PostgreSQL", "trino": "Trino"}  # By engine, as results name it.
_ENGINES = {"postgresql": "postgresql", "postgres": "postgresql", "trino": "trino"}  # By a URL's scheme.
_DIALECTS = {"postgresql": "postgres", "trino": "trino"}  # As sqlglot names them.
_SECRET_OPTION = re.compile("password|token|secret", re.IGNORECASE)
# Stricter than the clients, which would take part of a password with a bare @ or / for a host, and quote it in errors.
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::[0-9]{1,5})?"
_URL = re.compile(
    rf"""(?!.*(?:[\s\#]|%(?![0-9A-Fa-f]{{2}})|%00)) \w+://
    (?: (?P<user>[^:@/?]*) (?::(?P<password>[^@/?]*))? @ )?
    (?P<hosts>{_HOST}(?:,{_HOST})*) (?:/(?P<path>[^@?]*))? (?:\?(?P<options>\w+=[^@&]*(?:&\w+=[^@&]*)*))?""",
    re.VERBOSE | re.DOTALL,
)
_TRINO_OPTIONS = ("access_token", "http_scheme", "verify")


@dataclass(frozen=True, repr=False)
class Parts:
    """A URL's parts, decoded. One that is missing is empty."""

    user: str
    password: str
    hosts: str  # With their ports.
    path: list[str]
    options: dict[str, str]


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
        address = cls(name, _ENGINES[scheme], url)
        parts = address.parts
        if address.engine == "trino" and (fault := _fault_for_trino(parts)):
            raise TabuliteError("invalid_setting", f"The URL of {name} {fault}.")
        return address

    @property
    def dialect(self) -> str:
        return _DIALECTS[self.engine]

    @property
    def url(self) -> str:
        return _filled(self.written)

    @property
    def parts(self) -> Parts:
        if not (match := _URL.fullmatch(self.url)):
            raise TabuliteError(
                "invalid_setting",
                f"The URL of {self.name} is not of the form scheme://user:password@host:port/path?option=value. Within "
                "a part, percent-encode @ / ? # & % and spaces (@ is %40), or write ${env.NAME} for it.",
            )
        found = match.groupdict("")
        pairs = (pair.partition("=") for pair in found["options"].split("&") if pair)
        path = [unquote(step) for step in found["path"].split("/") if step]
        options = {key: unquote(value) for key, _, value in pairs}
        return Parts(unquote(found["user"]), unquote(found["password"]), found["hosts"], path, options)

    def hide_secrets(self, text: str) -> str:
        secrets = [os.environ.get(name) for name in VARIABLE.findall(self.written)]
        parts = self.parts
        secrets += [value.strip() for key, value in parts.options.items() if _SECRET_OPTION.search(key)]
        if parts.password:  # Also as HTTP's header has it, which a proxy's error page may repeat.
            login = f"{parts.user}:{parts.password}".encode("latin-1", "replace")
            secrets += [parts.password, base64.b64encode(login).decode()]
        return hidden(text, [self.url, *secrets])


def _fault_for_trino(parts: Parts) -> str | None:
    options, token = parts.options, parts.options.get("access_token", "").strip()
    if not re.fullmatch(r"(?:\[.+\]|[^:,]+)(?::[0-9]+)?", parts.hosts) or len(parts.path) > 2:
        return "must name one host, then at most a catalog and a schema"
    if parts.path and parts.path[0].strip().lower() == "system":
        return "names the catalog system, which shows other people's queries. Name the catalog that has the data"
    if not set(options) <= set(_TRINO_OPTIONS) or options.get("http_scheme", "http") not in ("http", "https"):
        return "may have only the options access_token, http_scheme (http or https) and verify"
    if (token or parts.password) and options.get("http_scheme") == "http":
        return "would send its login unencrypted. Remove http_scheme=http"
    if not re.fullmatch("[!-~]*", token) or re.search("[^\0-\xff]", parts.user + parts.password):
        return "has a login with characters that HTTP cannot carry"
    return None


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
