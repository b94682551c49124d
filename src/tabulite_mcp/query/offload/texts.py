"""The functions that put text together: concat, concat_ws and printf."""

import re
from functools import cache

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.offload import oracle, rounding
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

# Plain text, `%%`, or a conversion with its flags, width and precision.
_PIECE = re.compile(r"([^%]+|%%)|%([-+0,]*)([1-9][0-9]{0,2})?(?:\.([0-9]{1,2}))?([sdif])")


def concat(*parts: Value) -> Value:
    texts = [v.text(part) for part in parts]
    if not texts:
        raise Unsupported("concat() of nothing")
    return Value(f"concat({', '.join(text.sql for text in texts)})", "text", ascii=all(text.ascii for text in texts))


@cache
def _keeps_empty_text() -> bool:
    """Some versions of SQLite skip empty text, as all skip NULL."""
    return bool(oracle.evaluate("concat_ws('-', '', 'a', '') = '-a-'"))


def concat_ws(*parts: Value) -> Value:
    texts = [v.text(part) for part in parts]
    if len(texts) < 2 or not _keeps_empty_text():
        raise Unsupported("this concat_ws()")
    return Value(f"concat_ws({', '.join(text.sql for text in texts)})", "text", ascii=all(text.ascii for text in texts))


def printf(*values: Value) -> Value:
    written = values[0].constant if values else None
    pieces = list(_PIECE.finditer(written)) if isinstance(written, str) else []
    if not pieces or "".join(piece[0] for piece in pieces) != written:
        raise Unsupported("this printf() format")
    arguments, parts = iter(values[1:]), []
    for piece in pieces:
        plain, flags, width, precision, kind = piece.groups()
        if plain:
            parts.append(v.constant(plain.replace("%%", "%")))
            continue
        value, places = v.plain(next(arguments, v.NULL)), int(precision) if precision else None
        if kind == "s":
            parts.append(_padded(_string(value, places), flags, int(width or 0)))
        else:
            parts.append(_number(value, kind, flags, int(width or 0), places))
    result = concat(*parts)
    if any(piece[1] for piece in pieces) or any(piece[5] != "s" for piece in pieces):
        return result
    # Whether nothing at all comes out as NULL or as empty text depends on SQLite's version and on the arguments.
    return result.computed(v.unless(f"{result.sql} = ''", "printf() of nothing", result.sql))


def _string(value: Value, most_bytes: int | None) -> Value:
    text = v.text(value)
    if most_bytes is not None and not text.ascii:
        raise Unsupported("printf() that may cut a character in two")
    sql = text.sql if most_bytes is None else f"left({text.sql}, {most_bytes})"
    return text.computed(f"coalesce({sql}, '')")


def _padded(text: Value, flags: str, width: int) -> Value:
    """SQLite counts a width in bytes."""
    if not width:
        return text
    spaces = f"repeat(' ', {width} - strlen({text.sql}))"
    return text.computed(f"({text.sql} || {spaces})" if "-" in flags else f"({spaces} || {text.sql})")


def _number(value: Value, kind: str, flags: str, width: int, places: int | None) -> Value:
    """A NULL prints as 0."""
    is_zero_padded = "0" in flags and width > 0
    if (is_zero_padded and {"-", ","} & set(flags)) or (kind == "f" and "," in flags) or (kind != "f" and places):
        raise Unsupported("this printf() format")
    form = f"%{'+' * ('+' in flags)}{',' * (',' in flags)}{f'0{width}' * is_zero_padded}"
    if kind == "f":
        real = v.leading_real(v.text(value)) if value.is_text else Value(v.double(value), "real", value.bound)
        places = 6 if places is None else places
        form, number = f"{form}.{places}f", rounding.as_printed(real.computed(f"coalesce({real.sql}, 0e0)"), places)
    else:
        form, number = f"{form}d", f"coalesce({v.integer(value).sql}, 0)"
    text = Value(f"printf({literal(form)}, {number})", "text", ascii=True)
    return _padded(text, flags, 0 if is_zero_padded else width)
