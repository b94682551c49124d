"""How a saved table is made. Its JSON form is part of the workspace format."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """Either a query, or a table and the steps that transform it."""

    sql: str | None = None
    dialect: str | None = None
    table: str | None = None
    steps: list[dict[str, Any]] | None = None
    connection: str | None = None  # The name of the server that runs the query. Its address is never stored.

    def shown(self) -> dict[str, Any]:
        """As save_table's arguments, without the key of a `mask` step."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        if self.connection:  # The server has its own.
            del fields["dialect"]
        for step in fields.get("steps", ()):
            if step["op"] == "mask" and step.get("key"):
                step["key"] = "***"
        return fields
