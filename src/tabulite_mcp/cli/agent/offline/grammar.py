"""The questions that are understood. A question must match from its first word to its last.

In a rule, `a|b` is either word, `<name>` is another rule, and a final `?` makes either optional. `KIND:role` is a
mention of the data in that role, and `role=text` records a fact without taking a word. "The" may stand before any word.
"""

from collections.abc import Iterator
from functools import cache

from tabulite_mcp.cli.agent.offline.mentions import Mention

Facts = tuple[tuple[str, Mention | str], ...]

_RULES = {
    "question": [
        "<opening>? <figure> <filters>? <breakdown>? <filters>?",
        "how many <counted> does|did each|every <group> have",
        "<opening>? <end> NUMBER:top <adjective>? <group> <filters>? by <score> <filters>?",
        "which|what NUMBER:top? <adjective>? <group> <filters>? <wins> <filters>?",
        "<opening>? NUMBER:top? <adjective>? <group> <filters>? with <superlative> <filters>?",
        "<opening>? NUMBER:top? <most> common|frequent COLUMN:group figure=common <source>? <filters>?",
    ],
    "opening": ["what is|are|was|were|s", "show|list|give|tell me?"],
    "figure": ["how many <counted> <exist>?", "<score>", "how much <measure> figure=bare"],
    "exist": ["are|were there", "do we|i have"],
    "score": ["total? number|count of <counted>", "count <counted>", "<statistic> <measure>", "<measure> figure=bare"],
    "counted": [
        "<adjective>? TABLE:table figure=things",
        "<adjective>? rows|records <exist>? <source>? figure=rows",
        "<adjective>? DOER:measure figure=doers",
        "<measure> figure=many",
        "distinct|different|unique <measure> figure=distinct",
    ],
    "statistic": [
        "total figure=SUM",
        "sum of figure=SUM",
        "average|mean|avg of? figure=AVG",
        "median of? figure=MEDIAN",
        "highest|largest|biggest|maximum|max figure=MAX",
        "lowest|smallest|minimum|min figure=MIN",
        "latest figure=MAX time=yes",
        "earliest figure=MIN time=yes",
    ],
    "measure": ["<adjective>? COLUMN:measure <source>?"],
    "source": ["of|in|for|from|across all? <adjective>? TABLE:table table?"],
    "breakdown": ["by <group>", "for|in|of each|every <group>", "per <group> per=yes"],
    "group": ["COLUMN:group", "COLUMN:group in|of TABLE:owner", "TABLE:group", "<period>", "<period> of COLUMN:group"],
    "period": ["month|months period=month", "year|years period=year"],
    "end": ["top order=highest", "bottom order=lowest"],
    "most": ["most order=highest", "least|fewest order=lowest"],
    "extreme": ["highest|largest|biggest|greatest order=highest", "lowest|smallest order=lowest"],
    "superlative": ["<most> <counted>", "<extreme> <score>"],
    "wins": [
        "has|have|had <superlative>",
        "earns|earn|earned <most> money? figure=earnings",
        "makes|make|made <most> money figure=earnings",
        "earns|earn|earned|makes|make|made <most> <measure> figure=bare",
    ],
    "adjective": ["VALUE:filter", "VALUE:filter VALUE:filter"],
    "filters": ["<filter> <filter>?"],
    "filter": [
        "in|for|of|on|at|via|through|with|is|are|was|were VALUE:filter",
        "in|for|of|on|at|via|through|with|where|whose|and|has|have CONDITION:filter",
        "are|were in|on|at VALUE:filter",
        "are|were in|on|at CONDITION:filter",
        "are|were? from VALUE:origin",
        "are|were? from CONDITION:origin",
    ],
}
_ITEMS = {item.removesuffix("?") for rules in _RULES.values() for rule in rules for item in rule.split()}
VOCABULARY = {word for item in _ITEMS if not {"<", ":", "="} & set(item) for word in item.split("|")} | {"the"}
ENDINGS = {"?", ".", "!"}


def parses(words: list[str], mentions: list[Mention]) -> Iterator[Facts]:
    """Every way in which the words parse as a question, each as its (role, mention or text) pairs."""

    @cache
    def match(items: tuple[str, ...], at: int) -> list[tuple[int, Facts]]:
        if not items:
            return [(at, ())]
        return [(end, head + tail) for middle, head in one(items[0], at) for end, tail in match(items[1:], middle)]

    def one(item: str, at: int) -> Iterator[tuple[int, Facts]]:
        if item.endswith("?"):
            yield at, ()
            yield from one(item[:-1], at)
        elif item.startswith("<"):
            for rule in _RULES[item[1:-1]]:
                yield from match(tuple(rule.split()), at)
        elif "=" in item:
            role, _, text = item.partition("=")
            yield at, ((role, text),)
        elif at < len(words):
            kind, _, role = item.partition(":")
            yield from ((it.end, ((role, it),)) for it in mentions if (it.kind, it.start) == (kind, at))
            if words[at] in item.split("|"):
                yield at + 1, ()
            if words[at] == "the":
                yield from one(item, at + 1)

    return (facts for end, facts in one("<question>", 0) if set(words[end:]) <= ENDINGS)
