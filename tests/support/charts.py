"""Drawing charts through a real MCP client, and reading back what they show from their SVG."""

import json
from xml.etree import ElementTree


def numbers(count, select):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count}) SELECT {select} FROM n"


def values(rows, names="label, size"):
    return f"WITH t({names}) AS (VALUES {rows}) SELECT * FROM t"


class Charts:
    def __init__(self, project, client):
        self.project, self.client = project, client

    def result(self, sql, **options):
        return self.client.portal.call(self.client.session.call_tool, "plot_query", {"sql": sql, **options})

    def summary(self, sql, **options):
        return json.loads(self.result(sql, **options).content[0].text)

    def saved(self, sql, file_name, **options):
        summary = self.summary(sql, file_name=file_name, **options)
        return summary, (self.project.workspace / summary["relative_path"]).read_bytes()

    def drawn(self, sql, **options):
        summary, svg = self.saved(sql, "drawn.svg", **options)
        return summary, ElementTree.fromstring(svg)


def groups(svg, role):
    return [group for group in svg.iter() if role in group.get("class", "").split()]


def texts(svg, role):
    return [[" ".join(text.itertext()) for text in group] for group in groups(svg, role)]


def marks(svg, kind):
    return [mark for group in groups(svg, "role-mark") if f"mark-{kind}" in group.get("class") for mark in group]
