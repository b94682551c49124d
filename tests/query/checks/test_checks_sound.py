"""False alarms teach a model to ignore us: sound queries on clean data, as a model writes them, get no warning."""

import pytest

from tests.support.shop import CLEAN

R, Q, D = "TRY_REAL(revenue)", "TRY_INTEGER(quantity)", "TRY_DATE(order_date)"
OC = "orders o JOIN customers c ON o.customer_id = c.id"
OP = "orders o JOIN products p ON p.sku = o.sku"

SOUND = f"""
SELECT COUNT(*) FROM orders
SELECT * FROM orders LIMIT 5
SELECT * FROM orders WHERE order_id = 17
SELECT * FROM orders WHERE order_id = '17'
SELECT * FROM orders WHERE order_id IN (1, 2, 3)
SELECT * FROM orders WHERE order_id = 99999
SELECT * FROM customers WHERE zip = '00977'
SELECT * FROM customers WHERE name = 'Firm 99'
SELECT * FROM customers WHERE email = 'firm7@example.com'
SELECT * FROM customers WHERE zip LIKE '0%' ORDER BY zip
SELECT name FROM customers ORDER BY name
SELECT DISTINCT channel FROM orders ORDER BY 1
SELECT COUNT(DISTINCT customer_id) FROM orders
SELECT COUNT(discount), COUNT(*) FROM orders
SELECT SUM(revenue) FROM orders
SELECT AVG(quantity), TOTAL(discount) FROM orders
SELECT SUM(revenue * quantity) FROM orders
SELECT SUM(revenue) / SUM(quantity) FROM orders
SELECT SUM(CAST(revenue AS REAL)), SUM(CAST(quantity AS INTEGER)) FROM orders
SELECT ROUND(SUM({R}), 2) FROM orders
SELECT SUM(TRY_REAL(quantity)) FROM orders
SELECT MIN({R}), MAX({R}), median({R}), stddev({R}) FROM orders
SELECT percentile({R}, 90), corr({R}, {Q}) FROM orders
SELECT median(revenue) FROM orders
SELECT MIN(order_date), MAX(order_date), MAX(placed_at) FROM orders
SELECT MIN(year), MAX(year) FROM orders
SELECT year, COUNT(*) FROM orders GROUP BY year ORDER BY year
SELECT COUNT(*) FROM orders WHERE year >= 2025
SELECT COUNT(*) FROM orders WHERE year = '2024'
SELECT COUNT(*) FROM orders WHERE order_date >= '2025-01-01' AND order_date < '2025-04-01'
SELECT COUNT(*) FROM orders WHERE order_date BETWEEN '2025-01-01' AND '2025-03-31'
SELECT COUNT(*) FROM orders WHERE order_date = '2025-02-30'
SELECT COUNT(*) FROM orders WHERE order_date LIKE '2025-03%'
SELECT COUNT(*) FROM orders WHERE order_date > '2025'
SELECT COUNT(*) FROM orders WHERE order_date >= date('2025-06-30', '-30 days')
SELECT COUNT(*) FROM orders WHERE {D} BETWEEN '2025-01-01' AND '2025-03-31'
SELECT COUNT(*) FROM orders WHERE placed_at >= '2025-01-01' AND placed_at < '2025-02-01'
SELECT COUNT(*) FROM orders WHERE TRY_DATETIME(placed_at) <= '2025-01-31 23:59:59'
SELECT COUNT(*) FROM orders WHERE date(placed_at) = '2025-01-15'
SELECT * FROM orders ORDER BY order_date DESC LIMIT 3
SELECT * FROM orders ORDER BY {R} DESC LIMIT 3
SELECT * FROM orders ORDER BY CAST(revenue AS REAL) DESC LIMIT 3
SELECT * FROM orders ORDER BY revenue + 0 LIMIT 3
SELECT {R} AS revenue FROM orders ORDER BY revenue DESC LIMIT 3
SELECT COUNT(*) FROM orders WHERE {R} > 100 AND {Q} BETWEEN 2 AND 5
SELECT COUNT(*) FROM orders WHERE CAST(revenue AS REAL) > '100'
SELECT COUNT(*) FROM orders WHERE channel = 'web'
SELECT COUNT(*) FROM orders WHERE channel <> 'web'
SELECT COUNT(*) FROM orders WHERE channel IN ('web', 'store')
SELECT COUNT(*) FROM orders WHERE channel NOT IN ('web', 'telephone')
SELECT COUNT(*) FROM orders WHERE LOWER(channel) = 'web'
SELECT COUNT(*) FROM orders WHERE UPPER(TRIM(channel)) = 'WEB'
SELECT COUNT(*) FROM orders WHERE channel = 'WEB' COLLATE NOCASE
SELECT COUNT(*) FROM orders WHERE channel LIKE 'WEB'
SELECT COUNT(*) FROM orders WHERE channel REGEXP '^(web|store)$'
SELECT COUNT(*) FROM orders WHERE discount IS NULL OR discount = ''
SELECT COUNT(*) FROM orders WHERE discount IS NOT NULL AND discount <> ''
SELECT COUNT(*) FROM orders WHERE discount = 0.25
SELECT COUNT(*) FROM orders WHERE TRY_BOOLEAN(paid) = 1
SELECT COUNT(*) FROM orders WHERE TRY_BOOLEAN(paid) AND paid = 'yes'
SELECT COUNT(*) FROM orders WHERE revenue IS NOT NULL AND {R} IS NULL
SELECT channel, SUM({R}) AS total FROM orders GROUP BY channel ORDER BY total DESC
SELECT channel, COUNT(*) FROM orders GROUP BY 1 HAVING COUNT(*) > 10 ORDER BY 2 DESC
SELECT channel, SUM({R}) / COUNT(*) FROM orders GROUP BY channel
SELECT channel, 1.0 * SUM({Q}) / COUNT(*) FROM orders GROUP BY channel
SELECT channel, CAST(SUM({Q}) AS REAL) / NULLIF(COUNT(*), 0) FROM orders GROUP BY channel
SELECT channel, 100.0 * COUNT(*) / (SELECT COUNT(*) FROM orders) FROM orders GROUP BY channel
SELECT channel, ROUND(COUNT(*) * 100.0 / SUM(COUNT(*)) OVER (), 1) FROM orders GROUP BY channel
SELECT AVG(CASE WHEN paid = 'yes' THEN 1.0 ELSE 0 END) FROM orders
SELECT SUM(CASE channel WHEN 'web' THEN {R} ELSE 0 END) / SUM({R}) FROM orders
SELECT SUM({R}) FILTER (WHERE channel = 'store') FROM orders
SELECT SUM({R} * (1 - COALESCE(TRY_REAL(discount), 0))) FROM orders
SELECT {R} / {Q} AS unit FROM orders ORDER BY unit LIMIT 3
SELECT ({Q} / 5) * 5 AS bucket, COUNT(*) FROM orders GROUP BY bucket
SELECT {Q} / 5 AS bucket, COUNT(*) FROM orders GROUP BY 1
SELECT CAST({R} / 100 AS INTEGER) * 100 AS band, COUNT(*) FROM orders GROUP BY band ORDER BY band
SELECT (CAST(strftime('%m', order_date) AS INTEGER) + 2) / 3 AS quarter FROM orders LIMIT 3
SELECT {Q} % 2, COUNT(*) FROM orders GROUP BY 1
SELECT strftime('%Y-%m', {D}) AS month, SUM({R}) FROM orders GROUP BY month ORDER BY month
SELECT substr(order_date, 1, 7) AS month, COUNT(*) FROM orders GROUP BY month ORDER BY month
SELECT COUNT(*) FROM orders WHERE strftime('%Y', order_date) = '2025'
SELECT COUNT(*) FROM orders WHERE substr(order_date, 1, 4) = '2025'
SELECT strftime('%H', placed_at) AS hour, COUNT(*) FROM orders GROUP BY hour ORDER BY hour
SELECT julianday(MAX(order_date)) - julianday(MIN(order_date)) FROM orders
SELECT printf('%.2f', SUM({R})) FROM orders GROUP BY channel ORDER BY SUM({R})
SELECT c.region, SUM({R}) FROM {OC} GROUP BY c.region
SELECT c.name, COUNT(*) AS n FROM {OC} GROUP BY c.id ORDER BY n DESC LIMIT 5
SELECT COUNT(DISTINCT c.id), MAX(c.name) FROM {OC}
SELECT SUM(c.region = 'N-zone'), SUM(CASE WHEN c.region = 'S-zone' THEN 1 ELSE 0 END) FROM {OC}
SELECT c.name, COUNT(o.order_id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.name
SELECT COUNT(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.order_id IS NULL
SELECT SUM({Q} * TRY_REAL(p.price)) FROM {OP}
SELECT p.category, c.region, AVG({R}) FROM {OP} JOIN customers c ON c.id = o.customer_id GROUP BY 1, 2
SELECT category, SUM({R}) FROM orders JOIN products USING (sku) GROUP BY category
SELECT category, SUM({R}) FROM orders NATURAL JOIN products GROUP BY category
SELECT SUM({R}) FROM orders o, customers c WHERE c.id = o.customer_id AND c.region = 'E-zone'
SELECT SUM({R}) FROM orders o JOIN customers c ON TRY_INTEGER(o.customer_id) = TRY_INTEGER(c.id)
SELECT SUM({R}) FROM orders o JOIN targets t ON t.year = o.year AND t.channel = o.channel
SELECT SUM({R}) FROM orders o JOIN targets t ON t.channel = o.channel WHERE t.year = '2025'
SELECT t.year, SUM({R}) FROM orders o JOIN targets t ON t.channel = o.channel GROUP BY t.year
SELECT o.order_id, c.name FROM {OC} ORDER BY o.order_date LIMIT 5
SELECT name FROM customers WHERE id IN (SELECT customer_id FROM orders WHERE channel = 'web')
SELECT name FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)
SELECT name, (SELECT SUM({R}) FROM orders WHERE customer_id = customers.id) FROM customers
SELECT COUNT(*) FROM orders WHERE {R} > (SELECT AVG({R}) FROM orders)
SELECT * FROM orders WHERE order_date = (SELECT MAX(order_date) FROM orders)
WITH s AS (SELECT customer_id, SUM({R}) AS t FROM orders GROUP BY 1) SELECT region, AVG(t) FROM s JOIN customers c ON c.id = s.customer_id GROUP BY 1
WITH s AS (SELECT customer_id, COUNT(*) AS n FROM orders GROUP BY 1) SELECT SUM({R} / n) FROM orders JOIN s USING (customer_id)
WITH a AS (SELECT SUM({R}) AS t FROM orders) SELECT channel, SUM({R}) / t FROM orders, a GROUP BY channel
WITH j AS (SELECT c.region, {R} AS r FROM {OC}) SELECT region, SUM(r), COUNT(*) FROM j GROUP BY 1 ORDER BY 2
WITH t AS (SELECT {Q} AS quantity FROM orders) SELECT MAX(quantity) FROM t WHERE quantity > 3
WITH f AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY placed_at) AS n FROM orders) SELECT COUNT(c.id) FROM customers c JOIN f ON f.customer_id = c.id AND f.n = 1
WITH m AS (SELECT substr(order_date, 1, 7) AS m, SUM({R}) AS t FROM orders GROUP BY 1) SELECT m, t / LAG(t) OVER (ORDER BY m) - 1 FROM m
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT i, COUNT(o.order_id) FROM n LEFT JOIN orders o ON {Q} = i GROUP BY i
SELECT COUNT(c.id) FROM customers c JOIN (SELECT DISTINCT customer_id FROM orders) o ON o.customer_id = c.id
SELECT order_date, SUM({R}) OVER (ORDER BY order_date ROWS UNBOUNDED PRECEDING) FROM orders LIMIT 5
SELECT sku, RANK() OVER (ORDER BY SUM({R}) DESC) FROM orders GROUP BY sku
SELECT c.region, SUM(SUM({R})) OVER () FROM {OC} GROUP BY c.region
SELECT channel AS label FROM orders UNION SELECT region FROM customers ORDER BY label
SELECT channel, group_concat(DISTINCT sku) FROM orders GROUP BY channel
SELECT j.value, COUNT(*) FROM orders, json_each('["a", "b"]') j GROUP BY 1
SELECT * FROM orders ORDER BY {R} DESC, order_id LIMIT 3
SELECT COUNT(DISTINCT a.sku) FROM orders a JOIN orders b ON a.customer_id = b.customer_id AND a.order_id < b.order_id
SELECT AVG(r) FROM (SELECT {R} AS r, ROW_NUMBER() OVER (ORDER BY {R}) AS i, COUNT(*) OVER () AS n FROM orders) WHERE i IN ((n + 1) / 2, (n + 2) / 2)
SELECT {R} FROM orders ORDER BY 1 LIMIT 1 OFFSET (SELECT COUNT(*) / 2 FROM orders)
SELECT SUM({R}) FROM orders o JOIN targets t ON t.channel = o.channel AND o.order_date BETWEEN t.year AND t.year || '-12-31'
SELECT name FROM sqlite_master WHERE type = 'table'
"""  # noqa: E501

SOUND_IN_DUCKDB = [
    f"SELECT channel, SUM({Q}) / COUNT(*) FROM orders GROUP BY ALL ORDER BY ALL",
    f"SELECT date_trunc('month', {D}) AS month, quantile_cont({R}, 0.9) FROM orders GROUP BY 1 ORDER BY 1",
    f"SELECT * FROM orders QUALIFY row_number() OVER (PARTITION BY channel ORDER BY {R} DESC) = 1",
    f"FROM {OC} SELECT c.region, sum({R}) WHERE {R} > '100' GROUP BY ALL",
    f"PIVOT orders ON channel IN ('web', 'store') USING sum({R}) GROUP BY year",
    "SELECT sum(revenue::DOUBLE), max(order_date::DATE) FROM orders",
    f"SELECT * REPLACE ({R} AS revenue) FROM orders ORDER BY revenue LIMIT 2",
    "SUMMARIZE SELECT sku, TRY_REAL(price) FROM products",
]


@pytest.fixture(scope="module")
def shop(make_shared_project):
    project = make_shared_project()
    for name, text in CLEAN.items():
        assert "warnings" not in project.load(f"{name}.csv", text)
    return project


def test_sound_queries_get_no_warning(shop):
    queries = [(sql, "sqlite") for sql in SOUND.strip().splitlines()] + [(sql, "duckdb") for sql in SOUND_IN_DUCKDB]
    assert len(queries) > 100
    results = {sql: shop.api.query_sql(sql, dialect) for sql, dialect in queries}
    assert {sql: result["warnings"] for sql, result in results.items() if "warnings" in result} == {}


def test_relationships_come_from_names_and_values(shop):
    found = {(item["from"], item["to"]): item for item in shop.api.list_tables()["relationships"]}
    assert set(found) == {("orders.customer_id", "customers.id"), ("orders.sku", "products.sku")}
    assert {(item["cardinality"], item["matched"]) for item in found.values()} == {("many-to-one", 1.0)}


def test_a_relationship_under_another_name_with_repeats_and_orphans(project):
    project.load("parts.csv", "label,weight\n" + "".join(f"K-{n},{n}.5\n" for n in [*range(20), 3]))
    project.load("uses.csv", "needs,hours\n" + "".join(f"K-{n % 20},1.5\n" for n in range(45)) + "K-77,2.5\n" * 5)
    expected = {"from": "uses.needs", "to": "parts.label", "cardinality": "many-to-many", "matched": 0.9}
    assert project.api.list_tables()["relationships"] == [expected]


def test_profiles_mark_keys_and_count_duplicate_rows(shop, project):
    profile = shop.api.profile_table("customers")
    assert (profile["unique_keys"], profile["duplicate_rows"]) == (["id", "name", "zip", "email"], 0)
    project.load("twice.csv", "a,b\n1,x\n1,x\n1,x\n2,\n2,\n2,x\n")
    profile = project.api.profile_table("twice")
    assert (profile["unique_keys"], profile["duplicate_rows"]) == ([], 3)
