"""URI templates that released saved-query files may use, and that the MCP SDK's matcher reads differently."""

import pytest

from tabulite_mcp.tools.offering.definition import Resource


@pytest.mark.parametrize(
    ("template", "uri", "values"),
    [
        ("sales://{region}-{day}", "sales://north-2025-01-31", {"region": "north", "day": "2025-01-31"}),
        ("sales://in/{regions}", "sales://in/north,south", {"regions": "north,south"}),
        ("sales://{+old}/to/{+new}", "sales://2024/a.csv/to/2025/b.csv", {"old": "2024/a.csv", "new": "2025/b.csv"}),
    ],
    ids=["splits from the left", "keeps unencoded commas", "allows two paths"],
)
def test_a_template_matches_as_released(template, uri, values):
    assert Resource(template, "sales", "Sales.", lambda call, **_: "").match(uri) == values
