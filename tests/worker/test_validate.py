"""validate_table: exact counts, examples, and clear refusals."""

import json

import pytest

from tests.support import codes, fails

ACCOUNTS = """id,age,plan,fee,opened,closed,owner
1,34,gold,"1.200,50",2024-01-05,2024-06-01,A
2,-1,Gold,"3,25",2024-03-01,2024-02-01,B
2,abc,iron,"9,75",2024-12-31,,Z
4,,,"20,50",2025-02-01,,
5,130.5,iron,"0,25",2025-01-01,2025-01-01,A
"""
FORMATS = {
    "email": (["a.b+c@example.com", "é@münchen.example"], ["a@b", "a b@example.com", "a@@example.com"]),
    "url": (["https://example.com/a?b=c", "http://localhost:80"], ["example.com", "https://", "http://a b"]),
    "uuid": (["123e4567-e89b-12d3-a456-426614174000"], ["123e4567", "123e4567-e89b-12d3-a456-42661417400g"]),
    "phone": (["+44 20 7946 0958", "(555) 010-0199"], ["12345", "call me", "+1234567890123456"]),
    "iban": (["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000"], ["GB82WEST12345698765433", "DE89"]),
    "country": (["NA", "DEU", "gb"], ["UK", "XX"]),
    "currency": (["EUR", "JPY"], ["EURO", "ABC"]),
    "language": (["en", "deu"], ["xx", "english"]),
}


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    project.load("accounts.csv", ACCOUNTS)
    project.write("owners.csv", "code,since\nA,1\nB,2\n")
    return project


RULES = [
    ({"column": "age", "required": True}, [4]),
    ({"column": "id", "unique": True}, [2, 3]),
    ({"column": "id", "unique": ["plan"]}, []),
    ({"column": "age", "type": "integer"}, [3, 5]),
    ({"column": "age", "type": "number"}, [3]),
    ({"column": "age", "type": "integer", "min": 0}, [2, 3, 5]),
    ({"column": "age", "max": 130}, [3, 5]),
    ({"column": "fee", "type": "real", "min": 0.5, "max": 1000}, [1, 5]),
    ({"column": "opened", "type": "date", "max": "2024-12-31"}, [4, 5]),
    ({"column": "age", "min_length": 3, "max_length": 4}, [1, 2, 5]),
    ({"column": "plan", "enum": ["gold", "iron"]}, [2]),
    ({"column": "id", "enum": [1, 2]}, [4, 5]),
    ({"column": "plan", "pattern": "[a-z]{4}|G"}, [2]),
    ({"column": "owner", "references": "owners.csv.code"}, [3]),
    ({"column": "owner", "references": "owners.code"}, [3]),
    ({"condition": "TRY_DATE(closed) > TRY_DATE(opened)"}, [2, 5]),
]


def test_each_rule_counts_exactly_its_rows(data):
    result = data.api.validate_table("accounts.csv", [rule for rule, _ in RULES])
    found = [(report["failed"], [example["row"] for example in report["examples"]]) for report in result["rules"]]
    assert found == [(len(rows), rows) for _, rows in RULES]
    assert (result["valid"], codes(result)) == (False, set())
    assert result["rules"][5]["by_test"] == {"type": 2, "min": 3}
    assert result["rules"][3]["examples"][0]["values"]["age"] == "abc"


def test_formats(data):
    lines = [f"{name},{value},{int(value in bad)}" for name, (good, bad) in FORMATS.items() for value in good + bad]
    for name, (good, bad) in FORMATS.items():
        text = "\n".join(["kind,value,bad", *(line for line in lines if line.startswith(name + ","))])
        data.load(f"{name}s.csv", text, null_markers=[], header=True)
        (report,) = data.api.validate_table(f"{name}s", [{"column": "value", "format": name}])["rules"]
        assert [example["values"]["value"] for example in report["examples"]] == bad, good


def test_only_errors_make_a_table_invalid(data):
    result = data.api.validate_table("accounts", [{"column": "id", "unique": True, "severity": "warning"}])
    assert (result["valid"], result["rules"][0]["failed"]) == (True, 2)


def test_rules_from_a_file(data):
    data.write("rules.json", json.dumps({"rules": [{"column": "age", "required": True}]}))
    data.write("rules.toml", '[[rules]]\ncolumn = "opened"\nmin = 2025-01-01\n')
    data.write("broken.json", "[{")
    assert data.api.validate_table("accounts", rules_path="rules.json")["rules"][0]["failed"] == 1
    assert data.api.validate_table("accounts", rules_path="rules.toml")["rules"][0]["failed"] == 3
    with fails("invalid_argument", "broken.json"):
        data.api.validate_table("accounts", rules_path="broken.json")
    with fails("path_not_allowed"):
        data.api.validate_table("accounts", rules_path="../rules.json")


def test_many_failing_rules_are_paged(data):
    rules, seen, page = [{"column": "plan", "min_length": 5 + n} for n in range(60)], [], {"next_offset": 0}
    while "next_offset" in page:
        page = data.api.validate_table("accounts", rules, offset=page["next_offset"])
        seen += page["rules"]
    assert [report["rule"] for report in seen] == rules


@pytest.mark.parametrize(
    ("rule", "code", "phrase"),
    [
        ({"column": "age", "minimum": 0}, "invalid_argument", "'min'"),
        ({"column": "age", "format": "ssn"}, "invalid_argument", "'email'"),
        ({"column": "age"}, "invalid_argument", "something to test"),
        ({"column": "age", "min": "young"}, "invalid_argument", "young"),
        ({"column": "age", "pattern": "("}, "invalid_argument", "pattern"),
        ({"column": "agee", "required": True}, "unknown_column", "'age'"),
        ({"column": "age", "references": "nope.id"}, "unknown_table", "nope"),
        ({"condition": "EXISTS (FROM glob('*'))"}, "read_only", "glob"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_an_error(data, rule, code, phrase):
    with fails(code, phrase):
        data.api.validate_table("accounts", [rule])
