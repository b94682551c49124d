"""Small helpers shared by the tests."""

from contextlib import contextmanager

import pytest

from tabulite_mcp import TabuliteError


def codes(result):
    """The warning codes of a result, as a set."""
    return {warning["code"] for warning in result.get("warnings", [])}


def message(result, code):
    return " ".join(warning["message"] for warning in result.get("warnings", []) if warning["code"] == code)


@contextmanager
def fails(code, *phrases):
    """Expect a TabuliteError with this code, whose message holds each phrase."""
    with pytest.raises(TabuliteError) as caught:
        yield
    assert caught.value.code == code, caught.value.message
    for phrase in phrases:
        assert phrase in caught.value.message
