"""Which tables are made from which: by a saved table's recipe, or by way of an export that was imported again."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, shorten
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.common.workspace import Workspace, file_sha256

Inputs = Mapping[str, Collection[str]]  # By a table's folded name, those of the tables that it is made from.

_LONGEST_DOUBT = 400
_INHERITED = re.compile(
    r"In (?P<table>\S+): (?:(?P<whole>It is made from .*)|[\w ]{1,40} had this warning: (?P<rest>.*))", re.DOTALL
)


def dependants(names: Iterable[str], inputs: Inputs) -> set[str]:
    """The tables that are made from any of `names`, through any depth."""
    made_from: dict[str, list[str]] = {}
    for table, own in inputs.items():
        for name in own:
            made_from.setdefault(name, []).append(table)
    return ancestors(names, made_from)


def ancestors(names: Iterable[str], inputs: Inputs) -> set[str]:
    """The tables that any of `names` is made from, through any depth."""
    found: set[str] = set()
    waiting = list(map(fold_name, names))
    while waiting:
        new = set(inputs.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def circular(name: str, wanted: Iterable[str], inputs: Inputs) -> list[str]:
    """Those of `wanted` that the table `name` cannot be made from: itself, and what is made from it."""
    barred = {fold_name(name), *dependants([name], inputs)}
    return [other for other in wanted if other in barred]


def require_no_cycle(name: str, wanted: Iterable[str], inputs: Inputs) -> None:
    if found := circular(name, wanted, inputs):
        which = "itself" if fold_name(name) in found else f"{found[0]}, which is made from it"
        message = f"{name} cannot be made from {which}: it could never be refreshed. Save it under another name."
        raise TabuliteError("invalid_argument", message)


def lasting(warnings: Iterable[Notice], origin: str) -> list[Notice]:
    """A result's warnings, as cautions of a table that holds that result. Staleness is followed, not stored."""
    cautions = {}
    for warning in warnings:
        if inherited := _INHERITED.fullmatch(warning["message"]):  # It names where it began, however far back.
            table, whole, rest = inherited.groups()
            message = whole or f"It is made from {table}, which had this warning: {rest}"
        else:
            message = f"{origin} had this warning: {shorten(warning['message'], _LONGEST_DOUBT)}"
        if warning["code"] != "stale_source":
            cautions[message] = Notice(code=warning["code"], message=message)
    return list(cautions.values())


@dataclass(frozen=True)
class Exported:
    """What an export was made from. It is filed under the hash of the export's content, so a copy finds it too."""

    inputs: dict[str, str]  # As in a `Record`.
    cautions: list[Notice]

    def file(self, workspace: Workspace, export: Path) -> None:
        workspace.lineage.mkdir(exist_ok=True)
        (workspace.lineage / file_sha256(export)).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def find(cls, workspace: Workspace, sha256: str) -> "Exported":
        with suppress(OSError, ValueError, TypeError):  # Not one of our exports.
            return cls(**json.loads((workspace.lineage / sha256).read_bytes()))
        return cls({}, [])
