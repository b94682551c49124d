"""Random histories of files and calls, against a model. No call may change a table that it does not name."""

import random
from dataclasses import dataclass

import pytest

from tabulite_mcp import TabuliteError
from tests.support import codes, outside

FILES = ["a.csv", "b.csv", "c.csv"]
NAMES = ["a", "b", "c", "kept"]
STEPS = 40


@dataclass(frozen=True)
class Known:
    """What the model knows of a table."""

    path: str
    text: str  # Of the file, when it was imported.
    header: bool | None  # The option, as it was given.

    @property
    def rows(self):
        return [line.split(",") for line in self.text.splitlines()[self.header is not False :]]


class History:
    def __init__(self, project, seed):
        self.project, self.api, self.random = project, project.api, random.Random(seed)
        self.tables = {}
        for table in self.api.list_tables()["tables"]:
            self.api.delete_table(table["name"], confirm=True)
        for path in FILES:
            self.edit(path)

    def text(self, path):
        file = self.project.source / path
        return file.read_text(encoding="utf-8") if file.exists() else None

    def existing(self):
        return self.random.choice([path for path in FILES if self.text(path)])

    def edit(self, path=None):
        """Few contents, so that equal ones are common."""
        self.project.write(path or self.random.choice(FILES), f"id,n\n1,{self.random.randrange(3)}\n2,7\n")

    def copy(self):
        self.project.write(self.random.choice(FILES), self.text(self.existing()))

    def swap(self):
        one, other = self.existing(), self.existing()
        texts = {one: self.text(other), other: self.text(one)}
        for path, text in texts.items():
            self.project.write(path, text)

    def rename(self):
        (self.project.source / self.existing()).replace(self.project.source / self.random.choice(FILES))

    def load(self, replace=False):
        path, table = self.existing(), self.random.choice([None, None, *NAMES])
        header, wanted = self.random.choice([None, None, False, True]), table or path[0]
        try:
            result = self.api.import_source(path, table, replace=replace, header=header)
        except TabuliteError as error:
            assert (error.code, replace, table in self.tables) == ("table_exists", False, True)
            return
        old = self.tables.get(wanted)
        if replace and (table or old):
            assert result["table"] == wanted
            header = old.header if header is None and old and old.path == path else header
            self.tables[wanted] = Known(path, self.text(path), header)
        elif replace and result["table"] == wanted:
            assert result["status"] == "imported"
        self.received(result["table"], path, header)

    def replace(self):
        self.load(replace=True)

    def diff(self):
        left, right = self.existing(), self.existing()
        result = self.api.diff_tables(left, right, key=["id"])
        assert (result["changed"], codes(result)) == (self.text(left) != self.text(right), set())
        self.received(result["left"], left, None)
        self.received(result["right"], right, None)

    def delete(self):
        if self.tables:
            name = self.random.choice(sorted(self.tables))
            known = self.tables.pop(name)
            assert ("only copy" in self.api.delete_table(name)["note"]) == (self.text(known.path) != known.text)
            self.api.delete_table(name, confirm=True)

    def received(self, name, path, header):
        """A call gave the table `name` for `path`. It is new, or held those rows already."""
        read = Known(path, self.text(path), header)
        known = self.tables.setdefault(name, read)
        assert known.rows == read.rows
        if self.text(known.path) is None:
            self.tables[name] = Known(path, known.text, known.header)

    def check(self):
        paths = dict(outside(self.project, "SELECT name, path FROM _tabulite_manifest"))
        assert paths == {name: known.path for name, known in self.tables.items()}
        for name, known in self.tables.items():
            result = self.api.query_sql(f"SELECT * FROM {name}", dialect=self.random.choice(["sqlite", "duckdb"]))
            assert result["rows"] == known.rows
            if text := self.text(known.path):
                assert ("stale_source" in codes(result)) == (text != known.text)


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project()
    project.load("first.csv", "id,n\n1,1\n")
    return project


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_tables_survive_any_history_and_say_when_they_are_stale(shared, seed):
    history = History(shared, seed)
    actions = ["edit", "copy", "swap", "rename", "load", "load", "replace", "replace", "replace", "diff", "delete"]
    for _ in range(STEPS):
        getattr(history, history.random.choice(actions))()
        history.check()
