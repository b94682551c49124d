"""The planner that needs no model. It answers a question only when it can account for every word of it."""

from tabulite_mcp.cli.agent.offline.answers import answer
from tabulite_mcp.cli.agent.offline.calls import Calls, Declined, Pending
from tabulite_mcp.cli.agent.offline.discovery import find_values, survey
from tabulite_mcp.cli.agent.offline.readings import NotParsed, read
from tabulite_mcp.cli.agent.offline.suggestions import suggest
from tabulite_mcp.cli.agent.planner import Run, Step, Summary


class OfflinePlanner:
    """Keeps no state: it works through the run from its start, up to the first call that has not been made."""

    def next_step(self, run: Run) -> Step | None:
        try:
            _work(run)
        except Pending as pending:
            return pending.step
        return None

    def summarise(self, run: Run) -> Summary:
        try:
            return _work(run)
        except Pending:
            return Summary("The run ended before there was an answer.", is_answer=False)


def _work(run: Run) -> Summary:
    calls, schema = Calls(run), None
    try:
        schema = survey(calls, run.question)
        try:
            query = read(run.question, schema, [])
        except NotParsed:  # Looking for values scans the tables, so it waits until the names alone have failed.
            query = read(run.question, schema, find_values(calls, schema, run.question))
        return answer(calls, query, schema.notes)
    except Declined as reason:
        if not schema:
            return Summary(str(reason), is_answer=False)
        text = "\n".join([str(reason), *schema.notes])
        return Summary(text, is_answer=False, suggestions=suggest(schema, run.question))
