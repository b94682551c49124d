"""Targets for every format but delimited text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from unittest.mock import patch

from tabulite_mcp import Tabulite, TabuliteError
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.tables import Records
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.specs.options import ReadOptions
from tests.support.fuzz.cases import BUGS, Check, check_import
from tests.support.fuzz.damage import damaged_file

_PREVIEWED_BYTES = 1 << 20


def read_whole(file: Path, limit: int | None = None) -> int:
    """The number of rows, each of which must be text that can be stored. A `limit` makes it a preview."""
    with open_table(file.name, file, ReadOptions(), file.parent, limit) as opened:
        table = opened.table
        if isinstance(table, Records):
            rows = table.rows
        else:
            rows = read_rows(table.file, table.layout, None, Account.start(table.layout), silent)
        return sum(1 for row in rows if "".join(filter(None, row)).encode())


@contextmanager
def readers(folder: Path) -> Iterator[Check]:
    """A damaged file gives rows or a refusal, in a preview or in full."""

    def check(rng: Random) -> str:
        name, content = damaged_file(rng)
        (file := folder / name).write_bytes(content)
        read_whole(file, rng.choice([None, _PREVIEWED_BYTES]))
        return f"read {file.suffix}"

    yield check


@contextmanager
def files(folder: Path) -> Iterator[Check]:
    """The same through `inspect_source` and `import_source`. No small file may take a worker past its memory limit."""
    (source := folder / "source").mkdir()

    def check(rng: Random) -> str:
        name, content = damaged_file(rng)
        (source / name).write_bytes(content)
        try:
            api.inspect_source(name)
        except TabuliteError as error:
            assert error.code not in (*BUGS, "memory_limit"), error.message
        try:
            return check_import(api, name)
        except TabuliteError as error:
            assert error.code != "memory_limit", error.message
            raise

    # The cap on CPU time stops a slow case. A worker's own limit, which is by the clock, would blame a busy machine.
    with patch.dict(os.environ, TABULITE_QUERY_TIMEOUT="1h"), Tabulite(source, folder / "workspace") as api:
        yield check
