"""The `match` step."""

import random
from datetime import date, timedelta

import pytest
from rapidfuzz.distance import JaroWinkler

from tests.support import codes, fails

BANK = """id,day,amount,payee
b1,2025-01-10,100.01,MÜLLER  GmbH
b2,2025-01-11,20.00,Café
b3,2025-01-12,7.50,Kiosk
b4,2025-01-13,,Kiosk
"""
LEDGER = """id,booked,Betrag,"it's ""who""\"
l1,13/01/2025,"100,00",Müller GmbH.
l2,10/01/2025,"20,00",Café
l3,12/01/2025,"20,00",Café
l4,13/01/2025,,Kiosk
l5,20/01/2025,"1.007,50",Kiosk
"""


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project(max_rows=1000, max_result_chars=100_000)
    project.load("bank.csv", BANK)
    project.load("ledger.csv", LEDGER)
    project.load("unclear.csv", "id,day,amount\nu1,10/01/2025,1\nu2,01/11/2025,2\n")
    return project


def match(project, table, other, *before, **keys):
    return project.api.transform_table(table, [*before, {"op": "match", "table": other, **keys}])


def outcome(result):
    """Each row's status and its two ids."""
    ours, theirs = map(result["columns"].index, ("id", "id_2"))
    return [(row[0], row[ours], row[theirs]) for row in result["rows"]]


def pairs(result):
    return [(ours, theirs) for status, ours, theirs in outcome(result) if status == "matched"]


def test_a_statement_against_a_ledger(shared):
    names = {"day": "booked", "amount": "Betrag", "payee": 'it\'s "who"'}
    result = match(shared, "bank", "ledger.csv", within={"amount": 0.01, "day": 3}, similar={"payee": 0.9}, right=names)
    assert result["columns"] == ["match_status", "match_side", "id", "day", "amount", "payee", "id_2", *names.values()]
    assert result["rows"][0][2:] == [
        *("b1", "2025-01-10", "100.01", "MÜLLER  GmbH"),
        *("l1", "13/01/2025", "100,00", "Müller GmbH."),
    ]
    assert [(row[0], row[1], row[2], row[6]) for row in result["rows"]] == [
        ("matched", "both", "b1", "l1"),
        ("ambiguous", "left", "b2", None),
        ("unmatched", "left", "b3", None),
        ("unmatched", "left", "b4", None),
        ("ambiguous", "right", None, "l2"),
        ("ambiguous", "right", None, "l3"),
        ("unmatched", "right", None, "l4"),
        ("unmatched", "right", None, "l5"),
    ]
    assert codes(result) == set()


def test_rounding_noise_neither_hides_a_pair_nor_breaks_a_tie(shared):
    shared.load("n1.csv", "id,n\na,1.01\nb,98765432109.87\nc,0.07\nd,5\ne,0.1\n")
    shared.load("n2.csv", "id,n\nA,1.00\nB,98765432109.86\nC,0.06\nCC,0.08\nD,5.010001\nE,0.3\n")
    assert pairs(match(shared, "n1", "n2", within={"n": 0.01})) == [("a", "A"), ("b", "B")]
    add = {"op": "add", "column": "n", "expression": "TRY_REAL(n) + 0.2"}
    assert pairs(match(shared, "n1", "n2", add, within={"n": 0})) == [("e", "E")]


def test_times_count_only_if_both_sides_have_them(shared):
    shared.load("t1.csv", "id,t\na,2025-01-10 23:00:00\n")
    shared.load("t2.csv", "id,t\nA,2025-01-11 05:00:00\nB,2025-01-10 16:59:59\n")
    assert pairs(match(shared, "t1", "t2", within={"t": 0.25})) == [("a", "A")]
    assert pairs(match(shared, "t1", "bank", within={"t": 0}, right={"t": "day"})) == [("a", "b1")]


def test_an_ambiguous_column_needs_its_cast(shared):
    with fails("invalid_argument", "In right, write it as TRY_DATE"):
        match(shared, "bank", "unclear", within={"day": 0})
    american, european = "TRY_DATE(\"day\", '%m/%d/%Y')", "try_date(day,'%d/%m/%Y')"
    assert pairs(match(shared, "bank", "unclear", within={"day": 0}, right={"day": american})) == [("b2", "u2")]
    assert pairs(match(shared, "unclear", "bank", within={european: 0})) == [("u1", "b1")]


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({}, "invalid_argument", "say what to compare"),
        ({"within": 0.01}, "invalid_argument", "a value for each column"),
        ({"similar": {"payee": 85}}, "invalid_argument", "similar.payee"),
        ({"on": {"amount": "Betrag"}}, "invalid_argument", "and theirs as in"),
        ({"within": {"amount": 1e-12}, "right": {"amount": "Betrag"}}, "invalid_argument", "9 decimal places"),
        ({"within": {"id": 1}}, "invalid_argument", "no recommended cast"),
        ({"within": {"day": 1}, "right": {"day": "Betrag"}}, "invalid_argument", "holds dates"),
        ({"on": "id", "right": {"day": "booked"}}, "invalid_argument", "Add it to one"),
        ({"on": "payee"}, "unknown_column", "The other table has no 'payee'"),
        ({"within": {"TRY_REAL(amount) + (1)": 1}}, "unknown_column", "No column"),
    ],
)
def test_a_mistake_is_explained(shared, keys, code, words):
    with fails(code, words):
        match(shared, "bank", "ledger", **keys)


@pytest.mark.parametrize(("odd", "code"), [("about 3", "values_skipped"), ("€3.50", "mixed_units")])
def test_a_doubtful_amount_gets_its_warning(shared, odd, code):
    shared.load(f"{code}.csv", "id,amount\n" + "".join(f"r{n},${n}.50\n" for n in range(200)) + f"x,{odd}\ny,$0.25\n")
    assert code in codes(match(shared, "bank", code, within={"amount": 0.01}))
    assert code in codes(match(shared, code, "bank", within={"amount": 0.01}))


def test_other_steps_may_come_before_and_after(shared):
    steps = [
        {"op": "sample", "count": 4},
        {"op": "reverse"},
        {"op": "match", "table": "ledger", "within": {"day": 0}, "right": {"day": "booked"}},
        {"op": "where", "condition": "match_status = 'matched'"},
        {"op": "sort", "by": "Betrag"},
    ]
    result = shared.api.transform_table("bank", steps)
    assert (outcome(result), codes(result)) == ([("matched", "b3", "l3"), ("matched", "b1", "l2")], set())


def test_a_side_may_be_empty(shared):
    result = match(shared, "bank", "ledger", {"op": "where", "condition": "false"}, on="id")
    assert outcome(result) == [("unmatched", None, f"l{n}") for n in range(1, 6)]


def test_too_many_pairs_are_refused(shared):
    shared.load("many.csv", "id,kind,n\n" + "".join(f"r{n},k,{n}.5\n" for n in range(4000)))
    for keys in ({"on": "kind"}, {"similar": {"id": 0.9}}, {"within": {"n": 5000}}):
        with fails("limit_exceeded", "16,000,000 pairs"):
            match(shared, "many", "many", **keys)
    assert pairs(match(shared, "many", "many", on="kind", within={"n": 1}))[:2] == [("r0", "r0"), ("r1", "r1")]


def brute_force(left, right, on=None, within=(), similar=None):
    def distances(a, b):
        if any(row[name] is None for row in (a, b) for name in [*(on or []), *within, *(similar or [])]):
            return None
        if on and a["key"] != b["key"]:
            return None
        found = [(abs(a[name] - b[name]), round(within[name] * (100 if name == "n" else 1))) for name in within]
        if similar:
            found.append((-round(JaroWinkler.similarity(a["name"].lower(), b["name"].lower()), 9), -similar["name"]))
        return [value for value, _ in found] if all(value <= most for value, most in found) else None

    options = {row["id"]: {} for row in left + right}
    for a in left:
        for b in right:
            if (found := distances(a, b)) is not None:
                options[a["id"]][b["id"]] = options[b["id"]][a["id"]] = found

    def beats(one, other):
        return one != other and all(x <= y for x, y in zip(one, other, strict=True))

    def best(row):
        own = options[row]
        return next((one for one in own if all(beats(own[one], own[other]) for other in own if other != one)), None)

    partner = {row: best(row) for row in options if best(row) and best(best(row)) == row}
    status = {row: "matched" if row in partner else "ambiguous" if options[row] else "unmatched" for row in options}
    rest = [(status[b["id"]], None, b["id"]) for b in right if b["id"] not in partner]
    return [(status[a["id"]], a["id"], partner.get(a["id"])) for a in left] + rest


@pytest.mark.parametrize(
    ("seed", "keys"),
    list(
        enumerate(
            [
                {"on": ["key"]},
                {"within": {"n": 0.01}},
                {"within": {"n": 0, "day": 2}},
                {"within": {"n": 0.05, "day": 3}, "similar": {"name": 0.8}},
                {"on": ["key"], "within": {"n": 0.2}, "similar": {"name": 0.5}},
            ]
        )
    ),
)
def test_against_brute_force(shared, seed, keys):
    rng = random.Random(seed)
    columns = {
        "key": ([f"k{n}" for n in range(25)], str),
        "n": (range(-20, 21), lambda cents: f"{cents / 100:.2f}"),
        "day": (range(-5, 6), lambda days: str(date(1970, 1, 1) + timedelta(days))),
        "name": (["Müller", "MÜLLER", "Muller", "Miller", "Иванов", "Иванова"], str),
    }
    sides = {}
    for name in (f"a{seed}", f"b{seed}"):
        sides[name], lines = [], ["id,key,n,day,name"]
        for number in range(50):
            row = {column: rng.choice(some) if rng.random() > 0.08 else None for column, (some, _) in columns.items()}
            cells = ["" if value is None else columns[column][1](value) for column, value in row.items()]
            sides[name].append(row | {"id": f"{name}r{number}"})
            lines.append(",".join([f"{name}r{number}", *cells]))
        shared.load(f"{name}.csv", "\n".join(lines))
    result, expected = match(shared, *sides, **keys), brute_force(*sides.values(), **keys)
    assert {status for status, _, _ in expected} == {"matched", "ambiguous", "unmatched"}
    assert (outcome(result), codes(result)) == (expected, set())


def test_amounts_and_dates_in_on_are_equal_by_value(project):
    project.load("ours.csv", "day,amt\n2025-01-31,100.00\n2025-01-30,7.50\n2025-01-29,1.25\n")
    project.load("theirs.csv", "day,amt\n31/01/2025,100\n30/01/2025,7.5\n29/01/2025,1.2\n")
    rows = project.api.transform_table("ours", [{"op": "match", "table": "theirs", "on": ["day", "amt"]}])["rows"]
    assert [row[0] for row in rows] == ["matched", "matched", "unmatched", "unmatched"]
