"""The queries that this process has running on database servers.

A worker keeps its parent told of them. Trino does not notice that a client has died, so whichever of the two outlives
the other stops them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Unfinished:
    queries: dict[str, str] = field(default_factory=dict)  # The name of its connection, by each query's id.
    tell: Callable[[dict[str, str]], None] = lambda _: None

    def add(self, query_id: str, connection: str) -> None:
        if query_id not in self.queries:
            self.queries = self.queries | {query_id: connection}  # A new dict, since another thread may be reading.
            self.tell(self.queries)

    def remove(self, query_id: str) -> None:
        self.queries = {key: name for key, name in self.queries.items() if key != query_id}
        self.tell(self.queries)

    @contextmanager
    def during(self, query_id: str, connection: str) -> Iterator[None]:
        self.add(query_id, connection)
        try:
            yield
        finally:
            self.remove(query_id)


UNFINISHED = Unfinished()
