"""A program written for an earlier release keeps working: today's interface is a superset of each release's.

tests/fixtures/freeze_release.py describes an interface, and says how to freeze the next release's.
"""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from tests.fixtures.freeze_release import interface

FIXTURES = Path(__file__).parent.parent / "fixtures"
RELEASES = {file.stem: json.loads(file.read_text(encoding="utf-8")) for file in FIXTURES.glob("release-*.json")}
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
# Keywords that restrict a value. One may be dropped, but not added.
LIMITS = (*LOWER_BOUNDS, *UPPER_BOUNDS, "enum", "const", "pattern", "format", "type", "items", "additionalProperties")
REMOVED = object()


def breaks(old, new, path=()):
    """Each way in which `new` takes back something that `old` promised."""
    where, key = " > ".join(path), path[-1] if path else None
    if isinstance(old, dict) and isinstance(new, dict):
        if key == "properties":  # Its keys are names, and a parameter may well be called `type` or `pattern`.
            for name in old:
                yield from breaks(old[name], new.get(name, REMOVED), (*path, name))
        elif "anyOf" in old or "anyOf" in new:
            yield from union_breaks(old, new, path)
        else:
            yield from schema_breaks(old, new, path)
    elif new is REMOVED:
        yield f"{where}: removed"
    elif isinstance(old, list) and isinstance(new, list):
        yield from (f"{where}: lost {item!r}" for item in old if item not in new)
    elif old != new:
        yield f"{where}: was {old!r}, is {new!r}"


def schema_breaks(old, new, path):
    where = " > ".join(path)
    yield from (
        f"{where}: now requires {name}" for name in new.get("required", []) if name not in old.get("required", [])
    )
    yield from (f"{where}: gained a limit, {key}" for key in LIMITS if key in new and key not in old)
    for key, was in old.items():
        now = new.get(key, REMOVED)
        if key == "required" or (key in LIMITS and (now is REMOVED or now is True)):
            continue
        if key in LOWER_BOUNDS:
            is_kept = now <= was
        elif key in UPPER_BOUNDS:
            is_kept = now >= was
        elif key == "positional":
            is_kept = now[: len(was)] == was
        elif key == "default":
            is_kept = now == was
        else:
            yield from breaks(was, now, (*path, key))
            continue
        if not is_kept:
            yield f"{where} > {key}: was {was!r}, is {'removed' if now is REMOVED else repr(now)}"


def union_breaks(old, new, path):
    """Each old alternative must be covered by a new one."""

    def alternatives(schema):
        shared = {key: value for key, value in schema.items() if key != "anyOf"}
        return [shared | option for option in schema.get("anyOf", [{}])]

    for was in alternatives(old):
        yield from min((list(breaks(was, now, path)) for now in alternatives(new)), key=len)


def test_today_keeps_every_promise_of_every_release():
    today = interface()
    assert [f"{name}: {fault}" for name, release in RELEASES.items() for fault in breaks(release, today)] == []


def breaks_after(path, change):
    """What breaks if the part of release 9c3aac4 at `path` is changed. `change` is its new value, or a function."""
    old = RELEASES["release-9c3aac4"]
    new = holder = deepcopy(old)
    *parents, last = path.split()
    for key in parents:
        holder = holder[int(key) if key.isdecimal() else key]
    if change is REMOVED:
        del holder[last]
    else:
        holder[last] = change(holder[last]) if callable(change) else change
    return list(breaks(old, new))


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("tools query_sql", REMOVED),
        ("tools query_sql arguments properties dialect", REMOVED),
        ("tools query_sql arguments properties dialect enum", ["sqlite"]),
        ("tools query_sql arguments properties sql type", "integer"),
        ("tools query_sql arguments properties sql maxLength", 100),
        ("tools query_sql arguments required", ["sql", "dialect"]),
        ("tools list_tables arguments required", ["offset"]),
        ("tools query_sql accepts properties limit anyOf 0 minimum", 2),
        ("tools query_sql annotations readOnlyHint", False),
        ("resources tabulite://sources options", []),
        ("prompts plan-conversion required", ["dataset", "format"]),
        ("commands tabulite subcommands query_sql", REMOVED),
        ("commands tabulite subcommands call positional", ["arguments", "name"]),
        ("commands tabulite properties --json", REMOVED),
        ("commands tabulite subcommands tools properties --format anyOf 0 enum", ["mcp"]),
        ("commands tabulite-mcp properties --port default", 8001),
        ("settings TABULITE_MAX_ROWS", REMOVED),
        ("settings TABULITE_MAX_ROWS default", 100),
        ("settings TABULITE_NULL_MARKERS default", lambda markers: [*markers, "-"]),
        ("saved_queries queries properties params additionalProperties properties type", REMOVED),
        ("steps search properties pattern", REMOVED),
        ("steps head properties count minimum", 1),
        ("steps mask properties keep maximum", 10),
        ("rules properties unique anyOf", lambda options: options[1:]),
        ("rules properties format anyOf 0 enum", ["email"]),
        ("error_codes", lambda codes: codes[1:]),
        ("warning_codes", lambda codes: codes[1:]),
        ("routes /health version", REMOVED),
        ("extras", ["dev"]),
        ("python __version__", REMOVED),
        ("python Tabulite methods __init__ positional", ["workspace_dir", "source_dir"]),
        ("python Tabulite methods call properties arguments given_by", ["position"]),
        ("python Tabulite methods tool_schemas properties format default", "openai"),
    ],
)
def test_the_comparison_notices_a_broken_promise(path, change):
    assert breaks_after(path, change)


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("tools new_tool", {"arguments": {"required": ["x"]}}),
        ("tools query_sql arguments properties pattern", {"type": "string"}),
        ("tools query_sql arguments properties dialect enum", lambda dialects: [*dialects, "postgres"]),
        ("tools query_sql arguments required", []),
        ("steps mask properties keep maximum", 1000),
        ("steps mask properties keep minimum", REMOVED),
        ("steps where properties condition", lambda text: {"anyOf": [text, {"type": "array"}]}),
        ("python Tabulite methods __init__ positional", lambda names: [*names, "queries"]),
    ],
)
def test_the_comparison_allows_growth(path, change):
    assert breaks_after(path, change) == []
