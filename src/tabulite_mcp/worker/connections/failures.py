"""Why a remote file could not be fetched, in words that say what to mend.

The libraries raise FileNotFoundError for nearly everything, with the real failure as its cause. Their messages, and
the server's, may repeat a secret, so only the status and S3's error code are taken from them.
"""

from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from tabulite_mcp.common.errors import TabuliteError

_MISSING = "There is no such file. Check the connection's path."
_BAD_CREDENTIALS = "The credentials are missing, wrong or expired. Check the connection's storage."
_BY_S3_CODE = {
    "NoSuchBucket": "The bucket does not exist. Check its name, and endpoint_url in the connection's storage.",
    "InvalidAccessKeyId": _BAD_CREDENTIALS,
    "SignatureDoesNotMatch": _BAD_CREDENTIALS,
    "ExpiredToken": _BAD_CREDENTIALS,
    "InvalidToken": _BAD_CREDENTIALS,
}
_BY_STATUS = {
    401: _BAD_CREDENTIALS,
    403: "Access is denied. Check the credentials in the connection's storage, and that they may read this path.",
    404: _MISSING,
    410: _MISSING,
    429: "The server has had too many requests. Try again later.",
}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def fetch_error(url: str, error: Exception) -> TabuliteError:
    return TabuliteError("connection_failed", f"Cannot read {without_secrets(url)}. {_reason(error)}")


def without_secrets(url: str) -> str:
    """The address without the password or signed query that it may hold."""
    parts = urlsplit(url)
    if parts.scheme == "s3":  # Where "?" is a glob.
        return url
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}{'?***' if parts.query else ''}"


def _reason(error: Exception) -> str:
    causes = list(_causes(error))
    for cause in causes:
        reply = getattr(cause, "response", None)  # botocore's errors have this, and aiohttp's have `status`.
        reply = reply if isinstance(reply, dict) else {}
        if status := reply.get("ResponseMetadata", {}).get("HTTPStatusCode") or getattr(cause, "status", None):
            advice = _BY_S3_CODE.get(reply.get("Error", {}).get("Code")) or _advice(status)
            return f"The server answered HTTP {status} ({_PHRASES.get(status, 'unknown')}). {advice}"
    if isinstance(causes[-1], FileNotFoundError):
        return _MISSING
    return f"The request failed ({type(causes[-1]).__name__}). Check the address and the network, then try again."


def _advice(status: int) -> str:
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "The fault is the server's own. Try again later."
    return _BY_STATUS.get(status, "Check the connection's path and storage.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
