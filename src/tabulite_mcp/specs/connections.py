"""A named connection to data outside the workspace, as a saved-queries file declares it."""

import os
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import tokens
from tabulite_mcp.specs.base import Names, Spec

_ENVIRONMENT = re.compile(r"\$\{env\.(\w+)\}")
_BY_EXTENSION = {"sqlite": "sqlite", "sqlite3": "sqlite", "db": "sqlite", "duckdb": "duckdb", "ddb": "duckdb"}


class Connection(Spec):
    path: str
    type: Literal["sqlite", "duckdb", "files"] | None = None
    attach: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], str] = Field(default_factory=dict)
    setup: Names | None = None
    expose_tables: bool = False
    external_access: bool = False
    storage: dict[str, str | bool] = Field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.type or _BY_EXTENSION.get(self.path.rpartition(".")[2].lower(), "files")

    @property
    def dialect(self) -> str:
        return "sqlite" if self.kind == "sqlite" else "duckdb"

    @property
    def variables(self) -> list[str]:
        """The environment variables that it uses. Their values are secrets."""
        return _ENVIRONMENT.findall(" ".join(map(str, [self.path, *self.attach.values(), *self.storage.values()])))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.kind == "files" and (self.attach or self.setup):
            raise ValueError('attach and setup are for databases; if this is one, give type = "sqlite" or "duckdb"')
        for statement in self.setup or ():
            if not re.match("(?i)CREATE (OR REPLACE )?TEMP(ORARY)? (VIEW|TABLE|MACRO) ", " ".join(tokens(statement))):
                raise ValueError("each setup statement must be a CREATE TEMP VIEW, TABLE or MACRO")
        return self


def expanded(text: str) -> str:
    """`text` with each `${env.NAME}` replaced by that variable's value."""
    for name in _ENVIRONMENT.findall(text):
        if not os.environ.get(name):
            raise TabuliteError("invalid_setting", f"The environment variable {name} is not set.")
    return _ENVIRONMENT.sub(lambda match: os.environ[match[1]], text)
