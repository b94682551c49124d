"""diff_tables, against plain counting."""

import random
from collections import Counter

import pytest

from tests.support import codes, fails

COUNTS = ("added", "removed", "changed", "unchanged")


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    project.write("old.csv", "id,name,price,gone\n1,bolt,1.5,x\n2,nut,2,x\n3,pin,,x\n4,rod,7,x\n")
    project.write("new.csv", "ID,price,name,fresh\n4,7,rod,y\n2,2.0,nut,y\n3,free,peg,y\n5,1,cog,y\n")
    return project


def counts(result):
    return tuple(result[name] for name in COUNTS)


def test_by_key(data):
    result = data.api.diff_tables("old.csv", "new.csv", ["id"])
    assert (counts(result), codes(result)) == ((1, 1, 2, 1), set())
    assert result["changes_by_column"] == {"price": 2, "name": 1}
    assert result["schema"] == {
        "added_columns": ["fresh"],
        "removed_columns": ["gone"],
        "changed_types": [{"column": "price", "left": "REAL", "right": "TEXT"}],
    }
    assert result["examples"]["added"] == [{"id": "5", "name": "cog", "price": "1"}]
    assert result["examples"]["removed"] == [{"id": "1", "name": "bolt", "price": "1.5"}]
    assert result["examples"]["changed"][1] == {
        "key": {"id": "3"},
        "left": {"name": "pin", "price": None},
        "right": {"name": "peg", "price": "free"},
    }


@pytest.mark.parametrize("seed", range(4))
def test_bags_and_repeated_keys_agree_with_counting(data, seed):
    rng = random.Random(seed)
    sides = [[(rng.choice([*"abcdef", ""]), rng.choice("123")) for _ in range(rng.randrange(9, 30))] for _ in "lr"]
    names = [
        data.load(f"side{seed}{n}.csv", "k,v\n" + "".join(f"{k},{v}\n" for k, v in rows), skip_footer=0)["table"]
        for n, rows in enumerate(sides)
    ]
    left, right = map(Counter, sides)
    same = (left & right).total()
    assert counts(data.api.diff_tables(*names)) == ((right - left).total(), (left - right).total(), 0, same)
    gone, new = (Counter(key for key, _ in rest.elements()) for rest in (left - right, right - left))
    result = data.api.diff_tables(*names, ["k"])
    assert counts(result) == ((new - gone).total(), (gone - new).total(), (new & gone).total(), same)
    assert codes(result) == {"duplicate_keys"}
    assert result["duplicate_keys"]["left"] == sum(count > 1 for count in Counter(key for key, _ in sides[0]).values())


def test_a_table_equals_itself_and_a_key_must_be_in_both(data):
    assert counts(data.api.diff_tables("old.csv", "old.csv", ["id", "name", "price", "gone"])) == (0, 0, 0, 4)
    with fails("unknown_column", "fresh"):
        data.api.diff_tables("old.csv", "new.csv", ["fresh"])
