"""Queries as a model writes them get SQLite's answers, and nearly all are offloaded."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.support.engines import engine_of, pair

LINES = Path(__file__).with_name("model_written.sql").read_text(encoding="utf-8").splitlines()
QUERIES = [line for line in LINES if not line.startswith("--")]
ROWS = 5200  # Enough that `orders` and `events` count as large, so SQLite may not run a part that reads them.


def order(n, rng):
    day = datetime(2023, 1, 1) + timedelta(rng.randrange(731))
    status = rng.choice(["shipped"] * 5 + ["pending", "returned", "cancelled"])
    return {
        "order_id": n + n // 2000,
        "order_date": day.date(),
        "shipped_at": day + timedelta(minutes=rng.randrange(9000)) if status == "shipped" else "",
        "customer_id": f"C{rng.randrange(240):03}",
        "product_id": f"P{rng.randrange(41):02}",
        "channel": rng.choice(["web", "web", "web", "Web", "store", "store", "STORE", "phone", "phone "]),
        "status": status,
        "quantity": rng.randint(1, 10),
        "amount": rng.choice(["", "N/A"]) if rng.random() < 0.02 else f"{rng.uniform(-20, 500):.2f}",
        "discount": rng.choice(["", "0", "0.1", "0.25"]),
        "coupon": rng.choice(["", "", "", "SAVE10", "WELCOME5", "vip"]),
    }


def event(n, rng):
    return {
        "user_id": rng.randint(1, 150),
        "ts": datetime(2024, 3, 1) + timedelta(seconds=rng.randrange(30 * 86400)),
        "event": rng.choice(["view"] * 6 + ["cart", "cart", "purchase"]),
        "page": rng.choice(["/", "/search?q=café", "/product/1", "/product/2?ref=mail", "/product/test", "/cart"]),
        "duration_ms": int(rng.lognormvariate(7, 1.5)),
        "props": json.dumps({"device": rng.choice(["ios", "android", "desktop"]), "items": rng.randrange(5)}),
    }


def customer(n, rng):
    first, last = rng.choice(["Ana", "Bo", "Chidi", "Dara"]), rng.choice(["Ito", "Khan", "Lund"])
    city, country = rng.choice([("Paris", "FR"), ("PARIS", "FR"), ("Köln", "DE"), ("Leeds", "GB"), ("", "GB")])
    return {
        "customer_id": f"C{n:03}",
        "first_name": first,
        "last_name": last,
        "email": f"{first}.{last}{n}@example.{rng.choice(['com', 'org'])}".lower(),
        "city": city,
        "country": country,
        "segment": rng.choice(["consumer", "business"]),
        "signup_date": f"{datetime(2022, 6, 1) + timedelta(rng.randrange(400)):%d/%m/%Y}",
        "lat": f"{rng.uniform(45, 55):.4f}",
        "lon": f"{rng.uniform(-3, 9):.4f}",
    }


def product(n, rng):
    return {
        "product_id": f"P{n:02}",
        "name": f"Product {n}",
        "category": rng.choice(["Garden", "Kitchen", "Toys"]),
        "price": f"{rng.uniform(2, 90):.2f}",
        "tags": ",".join(rng.sample(["new", "sale", "eco", "gift"], 2)),
    }


def table_text(make_row, count):
    rng, text = random.Random(count), io.StringIO()
    rows = [make_row(n, rng) for n in range(1, count + 1)]
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


TABLES = {
    "orders": table_text(order, ROWS),
    "events": table_text(event, ROWS),
    "customers": table_text(customer, 250),
    "products": table_text(product, 40),
}


@pytest.mark.slow
def test_model_written_queries_agree_and_nearly_all_are_offloaded(make_shared_project):
    engines = pair(make_shared_project, TABLES, "auto")
    used = {sql: engine_of(engines, sql) for sql in QUERIES}
    assert len(used) == 200
    assert [sql for sql, engine in used.items() if engine is None] == []
    left = [sql for sql, engine in used.items() if engine != "duckdb"]
    assert len(left) <= 0.03 * len(used), "\n".join(left)
