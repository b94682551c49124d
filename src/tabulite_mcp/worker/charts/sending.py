"""Fitting a chart's picture and specification into one MCP result. Both keep every point."""

import base64
import json
import math
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from PIL import Image, ImageColor

from tabulite_mcp.common.limits import MAX_CHART_RESULT_CHARS
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.worker.charts.encoding import PALETTE
from tabulite_mcp.worker.charts.figures import plain

_ENVELOPE = 2000  # For the protocol's own keys, and the receipt of a saved file.
_LEAST_FOR_PICTURE = 65_000
_STAND_INS = {"x": "\x01", "y": "\x02", "color": "\x03"}  # No label has control characters.


def sendable(png: bytes, spec: Document, summary: Document) -> tuple[str, Document]:
    """The picture in base64, and the specification for the view. That is empty if it cannot fit even when packed."""
    room = MAX_CHART_RESULT_CHARS - _ENVELOPE - 2 * _length(dumps(summary))  # The view gets its own copy.
    whole = len(base64.b64encode(png))
    if _length(spec) + whole > room:
        spec = _packed(spec)
    if _length(spec) + min(whole, _LEAST_FOR_PICTURE) > room:
        spec = {}
    for picture in _ever_smaller(png):
        text = base64.b64encode(picture).decode()
        if len(text) + _length(spec) <= room:
            break
    return text, spec


def _length(value: object) -> int:
    """At its longest, which is with every character outside ASCII escaped."""
    return len(json.dumps(value))


def _ever_smaller(png: bytes) -> Iterator[bytes]:
    yield png
    whole = Image.open(BytesIO(png))
    for scale, commonest in [(1, 96), *((0.85**step, 16) for step in range(15))]:
        resized = whole.resize((round(whole.width * scale), round(whole.height * scale)), Image.Resampling.HAMMING)
        packed = BytesIO()
        resized.quantize(palette=_palette(resized, commonest), dither=Image.Dither.NONE).save(packed, "PNG")
        yield packed.getvalue()


def _palette(picture: Image.Image, commonest: int) -> Image.Image:
    """Its commonest colours, and those of every series, so that a series with few points does not fade out."""
    levels = picture.quantize(commonest, Image.Quantize.FASTOCTREE).getpalette() or []
    levels = [255 if level > 248 else level for level in levels]  # White has been averaged with the palest greys.
    for color in (*PALETTE, "black", "#ddd"):  # The last two are for the text and the grid.
        for opacity in (1, 0.5):
            levels += [round(255 - (255 - level) * opacity) for level in ImageColor.getrgb(color)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(levels)
    return palette


def _packed(spec: Document) -> Document:
    """The specification deflated, with its points as columns. `unpacked` in pages/chart.js is the reverse."""
    points = spec["data"]["values"]
    columns = {key: [point.get(key) for point in points] for key in {key: None for point in points for key in point}}
    for key, stand_in in _STAND_INS.items():
        if key in columns:
            columns[key] = _rounded(columns[key])
            # A tooltip repeats its point's values, which would take up the room twice.
            pairs = zip(columns["about"], columns[key], strict=True)
            columns["about"] = [_standing_in(about, value, stand_in) for about, value in pairs]
    deflated = zlib.compress(dumps(spec | {"data": columns}).encode(), 9)
    return {"packed": base64.b64encode(deflated).decode()}


def _rounded(values: list[Any]) -> list[Any]:
    """Numbers without the digits that move a point by far less than a pixel, on a linear or a logarithmic axis."""
    numbers = [value for value in values if isinstance(value, float)]
    span = max(numbers) - min(numbers) if numbers else 0

    def rounded(number: float) -> float:
        unseen = min(span / 100_000, abs(number) / 1000)
        if not unseen or number.is_integer():
            return number
        shown = float(plain(number))
        return shown if abs(shown - number) <= unseen else round(number, -math.floor(math.log10(unseen * 2)))

    return [rounded(value) if isinstance(value, float) else value for value in values]


def _standing_in(about: str, value: Any, stand_in: str) -> str:
    if isinstance(value, float) and 1e-4 <= abs(value) < 1e15:  # Where JavaScript writes a number as Python does.
        value = repr(value).removesuffix(".0")
    return about.replace(f": {value}", f": {stand_in}", 1) if isinstance(value, str) else about
