"""A named connection to data outside the workspace, as a saved-queries file declares it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tabulite_mcp.common.addresses import VARIABLE, Address, url_of
from tabulite_mcp.common.sqltext import tokens
from tabulite_mcp.specs.base import Names, Spec

_BY_EXTENSION = {"sqlite": "sqlite", "sqlite3": "sqlite", "db": "sqlite", "duckdb": "duckdb", "ddb": "duckdb"}


class Connection(Spec):
    path: str = ""
    url: str | None = Field(default=None, repr=False)  # Of a server, in place of a path.
    type: Literal["sqlite", "duckdb", "files"] | None = None
    attach: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], str] = Field(default_factory=dict)
    setup: Names | None = None
    expose_tables: bool = False
    external_access: bool = False
    storage: dict[str, str | bool] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _url_as_path(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"url": url, "path": ""} if "url" not in given and (url := url_of(given)) else given

    @property
    def kind(self) -> str:
        if self.url:
            return "server"
        return self.type or _BY_EXTENSION.get(self.path.rpartition(".")[2].lower(), "files")

    @property
    def dialect(self) -> str:
        if self.url:
            return Address.read("url", self.url).dialect
        return "sqlite" if self.kind == "sqlite" else "duckdb"

    @property
    def variables(self) -> list[str]:
        """The environment variables that it uses. Their values are secrets."""
        return VARIABLE.findall(" ".join(map(str, [self.path, *self.attach.values(), *self.storage.values()])))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.path) == bool(self.url):
            raise ValueError("give a path, or a server's url")
        if self.url and (self.type or self.attach or self.setup or self.storage):
            raise ValueError("a server takes only url and expose_tables")
        if self.kind == "files" and (self.attach or self.setup):
            raise ValueError('attach and setup are for databases; if this is one, give type = "sqlite" or "duckdb"')
        for statement in self.setup or ():
            if not re.match("(?i)CREATE (OR REPLACE )?TEMP(ORARY)? (VIEW|TABLE|MACRO) ", " ".join(tokens(statement))):
                raise ValueError("each setup statement must be a CREATE TEMP VIEW, TABLE or MACRO")
        return self
