"""The `TABULITE_LLM_*` settings, which choose the planner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tabulite_mcp.common.errors import TabuliteError


@dataclass(frozen=True)
class ModelSettings:
    endpoint: str
    model: str
    api_key: str = field(repr=False)
    max_steps: int


def _bad(message: str) -> TabuliteError:
    return TabuliteError("invalid_setting", message)


def _is_base_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        is_plain = text.isprintable() and not (url.username or url.password or url.query or url.port == 0)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and is_plain


def read_settings(environ: Mapping[str, str]) -> ModelSettings | None:
    """The model's settings, or None if none are set. Errors never quote a value, since it may be a misplaced key."""
    endpoint, model, key, steps = (
        environ.get(f"TABULITE_LLM_{name}", "").strip() for name in ("ENDPOINT", "MODEL", "API_KEY", "MAX_STEPS")
    )
    if not (endpoint or model or key):
        return None
    if missing := [f"TABULITE_LLM_{name}" for name, value in (("ENDPOINT", endpoint), ("MODEL", model)) if not value]:
        raise _bad(f"Set {' and '.join(missing)} too, or unset every TABULITE_LLM_* variable to ask without a model.")
    if not _is_base_url(endpoint):
        raise _bad(
            "Set TABULITE_LLM_ENDPOINT to a base URL such as http://127.0.0.1:11434/v1, with no password or query. "
            "A key goes in TABULITE_LLM_API_KEY."
        )
    if not (key.isascii() and key.isprintable()):
        raise _bad("TABULITE_LLM_API_KEY holds a character that no key has. Copy it again.")
    if steps and not (steps.isdecimal() and int(steps)):
        raise _bad("Set TABULITE_LLM_MAX_STEPS to a whole number from 1 up.")
    return ModelSettings(endpoint.rstrip("/").removesuffix("/chat/completions"), model, key, int(steps or 20))
