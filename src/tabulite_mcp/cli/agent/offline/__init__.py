"""The planner that needs no model. It answers a question only when it can account for every word of it.

This planner is frozen: it keeps working, and grows no further. Fix its bugs, but add no new kinds of question. Those
are for the model planner.

`discovery` learns the tables, `mentions` finds their names and values in the question, `grammar` parses it, `readings`
picks the one query that it means, and `answers` runs that query and words the result.
"""

from tabulite_mcp.cli.agent.offline.answers import answer
from tabulite_mcp.cli.agent.offline.calls import Calls, Declined, Pending
from tabulite_mcp.cli.agent.offline.discovery import find_values, survey
from tabulite_mcp.cli.agent.offline.readings import NotParsed, read
from tabulite_mcp.cli.agent.offline.suggestions import suggest
from tabulite_mcp.cli.agent.planner import Run, Step, Summary


class OfflinePlanner:
    """Keeps no state: each step plans from the start, replaying the calls made so far until it needs a new one."""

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
        # Finding values scans the tables, so it is done only if table and column names are not enough.
        except NotParsed:
            query = read(run.question, schema, find_values(calls, schema, run.question))
        return answer(calls, query, schema.notes)
    except Declined as reason:
        if not schema:
            return Summary(str(reason), is_answer=False)
        text = "\n".join([str(reason), *schema.notes])
        return Summary(text, is_answer=False, suggestions=suggest(schema, run.question))
