"""`tabulite demo` tells the truth about its data, and leaves nothing behind."""

import csv
import hashlib
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from scripts.readme import ROOT, with_demo
from tabulite_mcp.cli.demo.dataset import write_dataset


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("demo") / "data"
    write_dataset(made)
    return made


@pytest.fixture(scope="module")
def tables(folder):
    return {file.stem: list(csv.DictReader(file.read_text(encoding="utf-8").splitlines())) for file in folder.iterdir()}


def test_the_data_is_the_same_on_every_python(folder):
    content = b"".join(file.read_bytes() for file in sorted(folder.iterdir()))
    assert hashlib.sha256(content).hexdigest()[:16] == "1735ac217479e27e"


def test_the_tables_agree_with_each_other(tables):
    assert 2000 < sum(map(len, tables.values())) < 6000
    customers = {row["customer_id"]: row for row in tables["customers"]}
    subscriptions = {row["subscription_id"]: row for row in tables["subscriptions"]}
    assert all(row["started_on"] >= customers[row["customer_id"]]["signed_up_on"] for row in subscriptions.values())
    assert len({(row["customer_id"], row["plan_id"]) for row in subscriptions.values()}) == len(subscriptions)
    for invoice in tables["invoices"]:
        subscription = subscriptions[invoice["subscription_id"]]
        assert invoice["customer_id"] == subscription["customer_id"]
        assert subscription["started_on"] <= invoice["issued_on"] <= (subscription["ended_on"] or "9999")


@pytest.mark.slow
def test_the_demo_answers_truly_whatever_the_users_settings(tables, tmp_path):
    settings = {
        "TABULITE_WORKSPACE_DIR": str(tmp_path / "mine"),
        "TABULITE_QUERIES": str(tmp_path / "absent.toml"),
        "TABULITE_LLM_MODEL": "one with no endpoint",
        "TABULITE_MAX_ROWS": "1",
    }
    printed = subprocess.run(
        [Path(sys.executable).with_name("tabulite"), "demo"],
        cwd=tmp_path,
        env=os.environ | settings | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout
    assert list(tmp_path.iterdir()) == []
    assert str(tmp_path) not in printed
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert with_demo(readme, printed) == readme != with_demo(readme, "other"), "Run make readme."
    assert len(printed.splitlines()) <= 24

    active = Counter(row["customer_id"] for row in tables["subscriptions"] if row["status"] == "active")
    paid = [(float(row["amount"]), active[row["customer_id"]]) for row in tables["invoices"] if row["status"] == "paid"]
    assert f"It gives {sum(amount * times for amount, times in paid):,.2f}," in printed
    assert f"Answer: {sum(amount for amount, times in paid if times):,.2f}." in printed
