"""An OpenAI-compatible endpoint: one request, and what to do about each way that it fails."""

import json
import os
import re
from typing import Any

import openai

from tabulite_mcp.cli.agent.settings import ModelSettings
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, dumps

_TIMEOUT = openai.Timeout(300, connect=10)
_CHECK_KEY = "Set TABULITE_LLM_API_KEY to a key that it accepts."
_CHECK_ADDRESS = "Check TABULITE_LLM_ENDPOINT, which usually ends in /v1, and TABULITE_LLM_MODEL."
_CHECK_MODEL = "Check that TABULITE_LLM_MODEL names a model that can call tools, and that its context is large enough."
_ASK_LATER = "Ask again later."
_ADVICE = {
    401: _CHECK_KEY,
    402: "Add credit to the account, or check its billing.",
    403: _CHECK_KEY,
    404: _CHECK_ADDRESS,
    405: _CHECK_ADDRESS,
    408: _ASK_LATER,
    409: _ASK_LATER,
    413: "The conversation is too large for it. Ask a narrower question, or lower TABULITE_MAX_RESULT_CHARS.",
    429: "Wait and ask again, or check the account's quota.",
}
# What to do about each finish_reason of an unfinished reply. Providers have too many words for a normal end
# (stop, eos, end_turn …) to list those instead.
_UNFINISHED = {
    "length|max_.*tokens|context": "Give the model a larger context or output limit.",
    "filter|safety|sensitive|recitation|refusal|guardrail": "Reword the question, or try another TABULITE_LLM_MODEL.",
    "error|abort|cancel|timeout|insufficient|malformed": _ASK_LATER,
}


def _client(settings: ModelSettings) -> openai.OpenAI:
    # `openai` reads keys, an organisation and headers from OPENAI_* variables, and no argument turns all of that off.
    # Hide them while the client is made, so that they are not sent to another provider.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        return openai.OpenAI(
            base_url=settings.endpoint, api_key=settings.api_key or "unsent", timeout=_TIMEOUT, max_retries=1
        )
    finally:
        os.environ.update(hidden)


def reply(settings: ModelSettings, messages: list[Any], tools: list[Any]) -> Document:
    """The model's next message, with all its fields: some providers add their own and expect them back."""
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
        raise _refused(settings, error.status_code, error.body) from None
    # Hide the key if the reply quotes it. A short key, as local servers use, may be an ordinary word.
    if len(settings.api_key) >= 16:
        body = body.replace(settings.api_key, "***")
    try:
        completion = dict(json.loads(dumps(json.loads(body))))  # `dumps` replaces lone surrogates.
        _require_finished(settings, completion)
        message = dict(completion["choices"][0]["message"])
        message["tool_calls"] = [
            call | {"function": dict(call["function"])} for call in message.get("tool_calls") or []
        ]
    except (ValueError, LookupError, TypeError):
        raise _failed(settings, "did not send a chat completion", body, _CHECK_ADDRESS) from None
    return message


def _require_finished(settings: ModelSettings, completion: Document) -> None:
    """Raise if the reply is an error or was cut short. Gateways may report that in the body, with status 200."""
    choice = dict((completion.get("choices") or [{}])[0])
    error = choice.get("error") or completion.get("error")
    if isinstance(error, dict) and isinstance(error.get("code"), int):
        raise _refused(settings, error["code"], error)
    reason = str(choice.get("finish_reason") or "")
    for pattern, advice in _UNFINISHED.items():
        if re.search(pattern, reason, re.IGNORECASE):
            raise _failed(settings, "cut the model's reply short", _error_message(error) or reason, advice)


def _refused(settings: ModelSettings, status: int, error: object) -> TabuliteError:
    otherwise = _ASK_LATER if status >= 500 else _CHECK_MODEL if status >= 400 else _CHECK_ADDRESS
    return _failed(settings, f"answered {status}", _error_message(error), _ADVICE.get(status, otherwise))


def _error_message(error: object) -> str:
    return str((error.get("message", error) if isinstance(error, dict) else error) or "")


def _failed(settings: ModelSettings, what: str, detail: str, advice: str) -> TabuliteError:
    if settings.api_key:  # Some endpoints quote the key that they refuse.
        detail = detail.replace(settings.api_key, "***")
    detail = shorten(" ".join(detail.split()), 300).rstrip(".")
    said = f" ({detail})" if detail else ""
    return TabuliteError("model_failed", f"The endpoint {settings.endpoint} {what}{said}. {advice}")
