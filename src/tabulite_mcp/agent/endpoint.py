"""An OpenAI-compatible endpoint: one request, and what to do about each way that it fails."""

import json
import os
from typing import Any

import openai

from tabulite_mcp.agent.settings import ModelSettings
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.notices import shorten
from tabulite_mcp.results import Document, dumps

_TIMEOUT = openai.Timeout(300, connect=10)
_CHECK_KEY = "Set TABULITE_LLM_API_KEY to a key that it accepts."
_CHECK_ADDRESS = "Check TABULITE_LLM_ENDPOINT, which usually ends in /v1, and TABULITE_LLM_MODEL."
_ADVICE = {
    400: "Check that TABULITE_LLM_MODEL names a model that can call tools, and that its context is large enough.",
    401: _CHECK_KEY,
    403: _CHECK_KEY,
    429: "Wait and ask again, or check the account's quota.",
}


def _client(settings: ModelSettings) -> openai.OpenAI:
    # The package reads keys, an organisation and whole headers from these, and no argument turns all of that off.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        return openai.OpenAI(
            base_url=settings.endpoint, api_key=settings.api_key or "unsent", timeout=_TIMEOUT, max_retries=1
        )
    finally:
        os.environ.update(hidden)


def reply(settings: ModelSettings, messages: list[Any], tools: list[Any]) -> Document:
    """The model's next message, as it was sent: providers add fields that they want back."""
    try:
        with _client(settings) as client:
            body = client.chat.completions.with_raw_response.create(
                model=settings.model,
                messages=messages,
                tools=tools,
                extra_headers={} if settings.api_key else {"Authorization": openai.omit},
            ).text
    except openai.APITimeoutError:
        raise _failed(settings, "did not reply in time", "", "Ask again, or choose a faster model.") from None
    except openai.APIConnectionError as error:
        advice = "Start it, or check TABULITE_LLM_ENDPOINT."
        raise _failed(settings, "cannot be reached", str(error.__cause__ or ""), advice) from None
    except openai.APIStatusError as error:
        status = error.status_code
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        advice = _ADVICE.get(status, "Ask again later." if status >= 500 else _CHECK_ADDRESS)
        raise _failed(settings, f"answered {status}", str(said or ""), advice) from None
    if len(settings.api_key) >= 16:  # A shorter one may be a word, as local servers' are.
        body = body.replace(settings.api_key, "***")
    try:
        choice = json.loads(dumps(json.loads(body)))["choices"][0]  # Written again, to lose lone surrogates.
        message = dict(choice["message"])
        message["tool_calls"] = [
            call | {"function": dict(call["function"])} for call in message.get("tool_calls") or []
        ]
    except (ValueError, LookupError, TypeError):
        raise _failed(settings, "did not send a chat completion", body, _CHECK_ADDRESS) from None
    if choice.get("finish_reason") == "length":
        raise _failed(settings, "cut the model's reply short", "", "Give the model a larger context or output limit.")
    return message


def _failed(settings: ModelSettings, what: str, detail: str, advice: str) -> TabuliteError:
    if settings.api_key:  # Some endpoints quote the key that they refuse.
        detail = detail.replace(settings.api_key, "***")
    detail = shorten(" ".join(detail.split()), 300).rstrip(".")
    said = f" ({detail})" if detail else ""
    return TabuliteError("model_failed", f"The endpoint {settings.endpoint} {what}{said}. {advice}")
