"""Seeded damage to a sound file, which reaches the markup and the records inside it."""

import re
import struct
from random import Random

from tests.support.formats import members_of, zipped
from tests.support.fuzz.samples import PACKERS, sound_files

_TOKEN = re.compile(rb"\d+|[A-Za-z_]+|.", re.DOTALL)
_VALUE = re.compile(rb'(?<==")[^"]*|(?<=>)[^<]+|(?<=: )[^,{}\[\]]+')
_ELEMENT = re.compile(rb"<([\w:-]++)[^<>]*+(?:(?<=/)>|>.{0,999}?</\1>)| [\w:-]++=\"[^\"]*\"", re.DOTALL)
_NOT_PADDING = re.compile(rb"[^\0 ]|\0(?=[^\0])")
_NUMBERS = [0, 1, 2, 127, 255, 16_383, 16_384, 65_535, 1_048_575, 1_048_576, 2**31 - 1, 2**32 - 1]
_WORDS = r"""
    -1 1e308 1e999 -1e300 nan inf 1e-320 0.5 1_0 ² ٣ A0 A1 XFD1 A1048576 ZZZZZZZ9 A1:XFD1048576 B2:A1 A:A 1:1
    s b d e str true date time float currency 0000-00-00 9999-12-31T23:59:59.9999999 PT99999999999999H -PT1S
    &#0; &#xD800; &#13; &x; _xD800_ _x0000_ \ud800 \u0000 null [] {} [[1]] ../x / [h]:mm [$ 0.0% yyyy General
"""
_VALUES = [
    *map(str, _NUMBERS),
    *_WORDS.split(),
    *["", " ", '"', "<", "<!--", "<![CDATA[", "\0", "\n", "9" * 30, "9" * 5000, '"\\ud800"'],
]


def damaged_file(rng: Random) -> tuple[str, bytes]:
    name, content = rng.choice(sound_files())
    if content.startswith(b"PK") and rng.random() < 0.95:  # Zipped again, or the checksum would refuse it unread.
        members = members_of(content)
        weights = [12 if re.search(r"sheet1\.\w+$|content.xml", part) else "theme" not in part for part in members]
        (part,) = rng.choices(list(members), weights)
        members[part] = _damaged(rng, members[part], part.endswith(".bin"))
        return name, zipped({part: data for part, data in members.items() if rng.random() > 0.005})
    if rng.random() < 0.05:
        method = rng.choice(["zip", *PACKERS])
        packed = zipped({name: content}) if method == "zip" else PACKERS[method](content)
        return f"{name}.{method}", _overwritten(rng, packed)
    return name, _damaged(rng, content, b"\0" in content)


def _damaged(rng: Random, content: bytes, is_binary: bool) -> bytes:
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        content = (_overwritten if is_binary or rng.random() < 0.05 else _reworded)(rng, content)
    return content


def _overwritten(rng: Random, content: bytes) -> bytes:
    """Mostly in place, which keeps the sizes of records true, and near a byte that is not padding."""
    at = rng.choice([found.start() for found in _NOT_PADDING.finditer(content)] or [0]) + rng.choice([0, 0, 1])
    number = struct.pack("<I", rng.choice(_NUMBERS))
    real = struct.pack("<d", rng.choice([float("nan"), float("inf"), 1e308, -1e18, 3e6, 5e-324]))
    new = rng.choice([rng.randbytes(1), rng.randbytes(1), number[:1], number[:2], number, real])
    rest = content[at + len(new) :]
    return content[:at] + rng.choices([new + rest, rest, new + content[at:], b""], [17, 1, 1, 1])[0]


def _reworded(rng: Random, content: bytes) -> bytes:
    """Another value, or an element or attribute lost, moved or repeated, mostly leaves the markup well formed."""
    pattern = rng.choice([_VALUE, _VALUE, _VALUE, _ELEMENT, _TOKEN])
    start = rng.randint(0, len(content)) if pattern is _ELEMENT else 0
    if not (found := list(pattern.finditer(content, start)) or list(_TOKEN.finditer(content))):
        return content
    old, other = rng.choice(found), rng.choice(found)[0]
    value, run = rng.choice(_VALUES).encode(), old[0][:200] * rng.choice([2, 2, 3000])
    new = rng.choice([b"", other, run] + [value] * 6 * (pattern is not _ELEMENT))
    return content[: old.start()] + new + content[old.end() :]
