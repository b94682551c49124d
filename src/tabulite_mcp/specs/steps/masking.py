"""The mask step."""

import hashlib
import re
from typing import Annotated, Literal

from pydantic import Field

from tabulite_mcp.specs.base import Names
from tabulite_mcp.specs.steps.frame import Frame, Step

_SHA256_BLOCK_BYTES = 64


class Mask(Step):
    """Hide the values of columns. `redact` (the default) writes `***`. `hash` writes an HMAC-SHA-256, so that equal
    values still join; without a `key` it uses one kept in the workspace. `last_digits` hides all but the last `keep`
    (4) letters or digits, and all of a value that has no more than that. Missing values stay missing."""

    columns: Names
    method: Literal["redact", "hash", "last_digits"] = "redact"
    key: Annotated[str, Field(min_length=1)] | None = None
    keep: Annotated[int, Field(ge=1, le=100)] = 4

    def apply(self, frame: Frame) -> Frame:
        return frame.rewrite({item: self._masked(item.text, frame) for item in frame.named(self.columns)})

    def _masked(self, text: str, frame: Frame) -> str:
        if self.method == "redact":
            return f"CASE WHEN {text} IS NOT NULL THEN '***' END"
        if self.method == "hash":
            return _hmac(self.key.encode() if self.key else frame.context.secret(), text)
        alnum = r"[\pL\pN]"
        # The last `keep` letters or digits, with any separators. Empty unless another one comes before them.
        shown = rf"regexp_extract({text}, '{alnum}[^\pL\pN]*((?:{alnum}[^\pL\pN]*){{{self.keep}}})$', 1)"
        return f"regexp_replace(left({text}, length({text}) - length({shown})), '{alnum}', '*', 'g') || {shown}"


def _hmac(key: bytes, text: str) -> str:
    block = (hashlib.sha256(key).digest() if len(key) > _SHA256_BLOCK_BYTES else key).ljust(_SHA256_BLOCK_BYTES, b"\0")
    inner, outer = (f"unhex('{bytes(byte ^ pad for byte in block).hex()}')" for pad in (0x36, 0x5C))
    return f"sha256({outer} || unhex(sha256({inner} || encode({text}))))"


def without_keys(sql: str) -> str:
    """A transform's SQL made safe to log: the padded blocks that `_hmac` writes would reveal the key."""
    return re.sub(rf"unhex\('[0-9a-f]{{{2 * _SHA256_BLOCK_BYTES}}}'\)", "<key>", sql)
