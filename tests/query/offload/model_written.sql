-- Two hundred model-written queries over the tables of test_model_written.py, one a line.
-- Totals and breakdowns
SELECT COUNT(*) AS orders, ROUND(SUM(TRY_REAL(amount)), 2) AS revenue, ROUND(AVG(TRY_REAL(amount)), 2) AS aov FROM orders
SELECT channel, COUNT(*) AS n, ROUND(SUM(TRY_REAL(amount)), 2) AS revenue FROM orders GROUP BY channel ORDER BY revenue DESC
SELECT status, COUNT(*) AS n, ROUND(100.0 * COUNT(*) / (SELECT COUNT(*) FROM orders), 1) AS pct FROM orders GROUP BY status ORDER BY n DESC
SELECT LOWER(TRIM(channel)) AS channel, COUNT(*) FROM orders GROUP BY 1 ORDER BY 2 DESC
SELECT channel COLLATE NOCASE AS ch, COUNT(*) AS n FROM orders GROUP BY ch ORDER BY n DESC
SELECT channel, SUM(TRY_REAL(amount)) FROM orders GROUP BY channel COLLATE NOCASE
SELECT COALESCE(NULLIF(TRIM(coupon), ''), '(none)') AS coupon, COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY n DESC, 1
SELECT channel, SUM(CASE WHEN status = 'returned' THEN 1 ELSE 0 END) * 1.0 / COUNT(*) AS return_rate FROM orders GROUP BY channel
SELECT channel, COUNT(*) FILTER (WHERE status = 'shipped') AS shipped, COUNT(*) FILTER (WHERE status = 'cancelled') AS cancelled FROM orders GROUP BY channel
SELECT status, AVG(TRY_INTEGER(quantity)) AS avg_qty, MIN(TRY_INTEGER(quantity)), MAX(TRY_INTEGER(quantity)) FROM orders GROUP BY status
SELECT customer_id, COUNT(*) AS n FROM orders GROUP BY customer_id HAVING COUNT(*) >= 28 ORDER BY n DESC, customer_id
SELECT channel, printf('$%,.2f', SUM(TRY_REAL(amount))) AS revenue FROM orders GROUP BY channel
SELECT channel, '$' || ROUND(SUM(TRY_REAL(amount)) / 1000.0, 1) || 'k' AS revenue FROM orders GROUP BY channel
SELECT status, printf('%.1f%%', 100.0 * COUNT(*) / SUM(COUNT(*)) OVER ()) AS share FROM orders GROUP BY status
SELECT channel, status, COUNT(*) FROM orders GROUP BY channel, status UNION ALL SELECT 'Total', NULL, COUNT(*) FROM orders
SELECT SUM(TRY_REAL(amount) * (1 - COALESCE(TRY_REAL(discount), 0))) AS net FROM orders WHERE status NOT IN ('cancelled', 'returned')
SELECT channel, TOTAL(TRY_REAL(amount)) / NULLIF(SUM(TRY_INTEGER(quantity)), 0) AS per_unit FROM orders GROUP BY channel
SELECT channel, GROUP_CONCAT(DISTINCT status) AS statuses FROM orders GROUP BY channel
SELECT COUNT(DISTINCT customer_id) AS buyers, COUNT(*) * 1.0 / COUNT(DISTINCT customer_id) AS orders_each FROM orders
SELECT COUNT(DISTINCT customer_id || '|' || product_id) AS pairs FROM orders
SELECT IIF(coupon IS NULL, 'no coupon', 'coupon') AS kind, ROUND(AVG(TRY_REAL(amount)), 2) FROM orders GROUP BY kind
SELECT concat(channel, ' / ', status) AS segment, COUNT(*) AS n FROM orders GROUP BY segment ORDER BY n DESC, segment LIMIT 10
SELECT 'orders' AS metric, COUNT(*) AS value FROM orders UNION ALL SELECT 'revenue', ROUND(SUM(TRY_REAL(amount)), 2) FROM orders
SELECT SUM(CAST(amount AS REAL)) AS total, AVG(CAST(quantity AS INTEGER)) FROM orders WHERE amount <> 'N/A'
SELECT channel, SUM(status = 'shipped') AS shipped, ROUND(AVG(status = 'shipped') * 100, 1) AS pct FROM orders GROUP BY 1
-- Time
SELECT strftime('%Y-%m', TRY_DATE(order_date)) AS month, COUNT(*), ROUND(SUM(TRY_REAL(amount)), 2) FROM orders GROUP BY month ORDER BY month
SELECT substr(order_date, 1, 4) AS year, SUM(TRY_REAL(amount)) FROM orders GROUP BY year
SELECT printf('%s-Q%d', strftime('%Y', order_date), (CAST(strftime('%m', order_date) AS INTEGER) + 2) / 3) AS quarter, SUM(TRY_REAL(amount)) FROM orders GROUP BY quarter ORDER BY quarter
SELECT strftime('%Y', order_date) || '-Q' || ((strftime('%m', order_date) - 1) / 3 + 1) AS quarter, COUNT(*) FROM orders GROUP BY 1
SELECT CASE strftime('%w', TRY_DATE(order_date)) WHEN '0' THEN 'Sun' WHEN '6' THEN 'Sat' ELSE 'Weekday' END AS day_type, COUNT(*) FROM orders GROUP BY 1
SELECT substr('SunMonTueWedThuFriSat', 1 + 3 * strftime('%w', order_date), 3) AS dow, COUNT(*) AS n FROM orders GROUP BY dow ORDER BY n DESC
SELECT date(TRY_DATE(order_date), 'weekday 0', '-6 days') AS week, COUNT(*) FROM orders GROUP BY week ORDER BY week LIMIT 12
SELECT date(order_date, '-' || strftime('%w', order_date) || ' days') AS week_start, COUNT(*) FROM orders GROUP BY 1 ORDER BY 1 LIMIT 10
SELECT strftime('%Y-W%W', order_date) AS week, SUM(TRY_INTEGER(quantity)) FROM orders GROUP BY week ORDER BY week DESC LIMIT 8
SELECT MIN(TRY_DATE(order_date)) AS first_day, MAX(TRY_DATE(order_date)) AS last_day, julianday(MAX(TRY_DATE(order_date))) - julianday(MIN(TRY_DATE(order_date))) AS span FROM orders
SELECT COUNT(*) FROM orders WHERE TRY_DATE(order_date) >= date((SELECT MAX(TRY_DATE(order_date)) FROM orders), '-30 days')
SELECT COUNT(*) FROM orders WHERE TRY_DATE(order_date) BETWEEN '2024-01-01' AND '2024-03-31'
SELECT COUNT(*) FROM orders WHERE order_date >= date('now', '-50 years') AND order_date < CURRENT_DATE
SELECT channel, ROUND(AVG(julianday(TRY_DATETIME(shipped_at)) - julianday(TRY_DATE(order_date))), 2) AS days_to_ship FROM orders WHERE shipped_at IS NOT NULL GROUP BY channel
SELECT CAST(julianday(shipped_at) - julianday(order_date) AS INTEGER) AS days, COUNT(*) FROM orders WHERE shipped_at IS NOT NULL GROUP BY days
SELECT CAST(strftime('%H', TRY_DATETIME(ts)) AS INTEGER) AS hour, COUNT(*) FROM events GROUP BY hour ORDER BY hour
SELECT strftime('%Y-%m-%d %H:00', ts) AS hour, COUNT(*) AS n FROM events GROUP BY hour ORDER BY n DESC, hour LIMIT 5
SELECT datetime((strftime('%s', ts) / 900) * 900, 'unixepoch') AS bucket, COUNT(*) FROM events GROUP BY bucket ORDER BY bucket LIMIT 10
SELECT user_id, MAX(unixepoch(ts)) - MIN(unixepoch(ts)) AS seconds FROM events GROUP BY user_id ORDER BY seconds DESC, user_id LIMIT 5
SELECT date(order_date, 'start of month', '+1 month', '-1 day') AS month_end, COUNT(*) FROM orders GROUP BY 1
SELECT strftime('%m', order_date) AS m, SUM(CASE WHEN order_date LIKE '2023%' THEN TRY_REAL(amount) END) AS y2023, SUM(CASE WHEN order_date LIKE '2024%' THEN TRY_REAL(amount) END) AS y2024 FROM orders GROUP BY m
SELECT CASE WHEN CAST(strftime('%m', order_date) AS INT) >= 4 THEN CAST(strftime('%Y', order_date) AS INT) ELSE CAST(strftime('%Y', order_date) AS INT) - 1 END AS fiscal_year, COUNT(*) FROM orders GROUP BY 1
SELECT date(ts, '-5 hours') AS local_day, COUNT(DISTINCT user_id) AS dau FROM events GROUP BY local_day ORDER BY local_day
SELECT COUNT(*) FROM events WHERE time(ts) NOT BETWEEN '09:00:00' AND '17:00:00'
SELECT printf('%02d:00', CAST(strftime('%H', ts) AS INTEGER)) AS slot, ROUND(AVG(TRY_INTEGER(duration_ms))) FROM events GROUP BY slot
-- Calendars and lists of values
WITH RECURSIVE days(d) AS (SELECT '2024-01-01' UNION ALL SELECT date(d, '+1 day') FROM days WHERE d < '2024-01-31') SELECT d, COUNT(o.order_id) FROM days LEFT JOIN orders o ON TRY_DATE(o.order_date) = d GROUP BY d ORDER BY d
WITH RECURSIVE months(m) AS (SELECT date('2023-01-01') UNION ALL SELECT date(m, '+1 month') FROM months WHERE m < '2024-12-01'), sales AS (SELECT date(order_date, 'start of month') AS m, SUM(TRY_REAL(amount)) AS total FROM orders GROUP BY 1) SELECT months.m, COALESCE(total, 0) FROM months LEFT JOIN sales USING (m) ORDER BY 1
WITH RECURSIVE bounds AS (SELECT MIN(TRY_DATE(order_date)) AS lo, MAX(TRY_DATE(order_date)) AS hi FROM orders), cal(day) AS (SELECT lo FROM bounds UNION ALL SELECT date(day, '+1 day') FROM cal, bounds WHERE day < hi) SELECT day FROM cal WHERE day NOT IN (SELECT order_date FROM orders WHERE channel = 'web') ORDER BY day LIMIT 20
WITH RECURSIVE cal(day) AS (SELECT MIN(date(ts)) FROM events UNION ALL SELECT date(day, '+1 day') FROM cal WHERE day < (SELECT MAX(date(ts)) FROM events)) SELECT day, COUNT(e.ts) FROM cal LEFT JOIN events e ON date(e.ts) = day AND e.event = 'purchase' GROUP BY day
WITH RECURSIVE hours(h) AS (SELECT 0 UNION ALL SELECT h + 1 FROM hours WHERE h < 23) SELECT h, COUNT(ts) FROM hours LEFT JOIN events ON CAST(strftime('%H', ts) AS INTEGER) = h GROUP BY h
WITH bands(label, lo, hi) AS (VALUES ('small', 0, 100), ('medium', 100, 300), ('large', 300, 1e9)) SELECT label, COUNT(*) FROM orders JOIN bands ON TRY_REAL(amount) >= lo AND TRY_REAL(amount) < hi GROUP BY label ORDER BY MIN(lo)
WITH targets(channel, target) AS (VALUES ('web', 400000), ('store', 250000)) SELECT t.channel, ROUND(SUM(TRY_REAL(amount)) / target, 3) AS attainment FROM targets t JOIN orders o ON o.channel = t.channel GROUP BY t.channel
SELECT v.column2 AS label, COUNT(*) FROM orders o JOIN (VALUES ('shipped', 'done'), ('pending', 'open')) v ON v.column1 = o.status GROUP BY 1
WITH steps AS (SELECT 'view' AS event, 1 AS step UNION ALL SELECT 'cart', 2 UNION ALL SELECT 'purchase', 3) SELECT step, s.event, COUNT(DISTINCT user_id) FROM steps s LEFT JOIN events e ON e.event = s.event GROUP BY step, s.event ORDER BY step
SELECT COUNT(*) FROM orders WHERE (channel, status) IN (VALUES ('web', 'shipped'), ('store', 'returned'))
WITH params AS (SELECT '2024-06-01' AS start_day, 250.0 AS threshold) SELECT COUNT(*) FROM orders, params WHERE order_date >= start_day AND TRY_REAL(amount) > threshold
SELECT status, COUNT(*) FROM orders WHERE channel IN (SELECT value FROM json_each('["web", "phone"]')) GROUP BY status
-- Ranking, and the first or last row
SELECT order_id, customer_id, amount FROM orders ORDER BY TRY_REAL(amount) DESC, order_id LIMIT 10
SELECT order_id, customer_id, MAX(TRY_REAL(amount)) AS biggest FROM orders
SELECT customer_id, MAX(TRY_REAL(amount)) AS biggest, order_id, order_date FROM orders GROUP BY customer_id ORDER BY biggest DESC, customer_id LIMIT 10
SELECT user_id, MIN(ts) AS first_seen, page AS landing_page FROM events GROUP BY user_id ORDER BY user_id LIMIT 20
SELECT customer_id, MAX(order_date) AS last_order, status FROM orders GROUP BY customer_id ORDER BY customer_id LIMIT 50
SELECT * FROM (SELECT o.*, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY TRY_DATE(order_date) DESC, TRY_INTEGER(order_id) DESC) AS rn FROM orders o) WHERE rn = 1 ORDER BY customer_id LIMIT 15
WITH latest AS (SELECT customer_id, concat(channel, ':', status) AS what, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY order_date DESC) AS rn FROM orders) SELECT what, COUNT(*) FROM latest WHERE rn = 1 GROUP BY what
SELECT order_id FROM orders WHERE (customer_id, order_date) IN (SELECT customer_id, MAX(order_date) FROM orders GROUP BY customer_id) ORDER BY TRY_INTEGER(order_id) LIMIT 20
SELECT o.order_id, o.order_date FROM orders o WHERE o.customer_id = 'C007' AND o.order_date = (SELECT MAX(order_date) FROM orders i WHERE i.customer_id = o.customer_id)
WITH totals AS (SELECT channel, product_id, SUM(TRY_INTEGER(quantity)) AS units FROM orders GROUP BY 1, 2) SELECT * FROM (SELECT *, DENSE_RANK() OVER (PARTITION BY channel ORDER BY units DESC) AS r FROM totals) WHERE r <= 3 ORDER BY channel, r, product_id
SELECT DISTINCT TRY_REAL(amount) FROM orders ORDER BY 1 DESC LIMIT 1 OFFSET 1
SELECT order_id, order_date FROM orders WHERE (order_date, order_id) > ('2024-06-01', '3000') ORDER BY order_date, order_id LIMIT 10
SELECT status FROM orders GROUP BY status ORDER BY COUNT(*) DESC LIMIT 1
SELECT DISTINCT user_id, FIRST_VALUE(page) OVER (PARTITION BY user_id ORDER BY ts) AS first_page FROM events ORDER BY user_id LIMIT 10
SELECT DISTINCT user_id, LAST_VALUE(event) OVER (PARTITION BY user_id ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM events ORDER BY 1 LIMIT 10
SELECT rowid, order_id, amount FROM orders ORDER BY rowid DESC LIMIT 5
SELECT DISTINCT channel FROM orders ORDER BY channel COLLATE NOCASE, channel
SELECT status, COUNT(*) FROM orders GROUP BY status ORDER BY CASE status WHEN 'pending' THEN 1 WHEN 'shipped' THEN 2 ELSE 3 END, status
-- Windows
WITH m AS (SELECT substr(order_date, 1, 7) AS month, SUM(TRY_REAL(amount)) AS rev FROM orders GROUP BY 1) SELECT month, rev, ROUND(100.0 * (rev - LAG(rev) OVER (ORDER BY month)) / LAG(rev) OVER (ORDER BY month), 1) AS growth FROM m
WITH m AS (SELECT substr(order_date, 1, 7) AS month, COUNT(*) AS n FROM orders GROUP BY 1) SELECT month, n, n - LAG(n, 12) OVER (ORDER BY month) AS yoy FROM m
SELECT order_date, SUM(SUM(TRY_REAL(amount))) OVER (ORDER BY order_date) AS running FROM orders GROUP BY order_date ORDER BY order_date LIMIT 30
WITH d AS (SELECT order_date, COUNT(*) AS n FROM orders GROUP BY 1) SELECT order_date, AVG(n) OVER (ORDER BY order_date ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM d LIMIT 30
WITH d AS (SELECT TRY_DATE(order_date) AS day, SUM(TRY_REAL(amount)) AS rev FROM orders GROUP BY 1) SELECT day, SUM(rev) OVER (ORDER BY julianday(day) RANGE BETWEEN 29 PRECEDING AND CURRENT ROW) AS last30 FROM d ORDER BY day DESC LIMIT 10
SELECT MAX(n) FROM (SELECT COUNT(*) OVER (PARTITION BY user_id ORDER BY CAST(strftime('%s', ts) AS INTEGER) RANGE BETWEEN 3600 PRECEDING AND CURRENT ROW) AS n FROM events)
WITH s AS (SELECT customer_id, SUM(TRY_INTEGER(quantity)) AS units FROM orders GROUP BY 1) SELECT decile, COUNT(*), SUM(units) FROM (SELECT units, NTILE(10) OVER (ORDER BY units DESC, customer_id) AS decile FROM s) GROUP BY decile
WITH p AS (SELECT product_id, SUM(TRY_REAL(amount)) AS rev FROM orders GROUP BY 1), c AS (SELECT *, SUM(rev) OVER (ORDER BY rev DESC) / SUM(rev) OVER () AS cum FROM p) SELECT CASE WHEN cum <= 0.8 THEN 'A' WHEN cum <= 0.95 THEN 'B' ELSE 'C' END AS class, COUNT(*) FROM c GROUP BY 1
SELECT AVG(gap) FROM (SELECT julianday(order_date) - julianday(LAG(order_date) OVER (PARTITION BY customer_id ORDER BY order_date)) AS gap FROM orders)
WITH g AS (SELECT user_id, ts, CASE WHEN (julianday(ts) - julianday(LAG(ts) OVER w)) * 1440 <= 30.5 THEN 0 ELSE 1 END AS fresh FROM events WINDOW w AS (PARTITION BY user_id ORDER BY ts)), s AS (SELECT user_id, SUM(fresh) OVER (PARTITION BY user_id ORDER BY ts) AS session FROM g) SELECT COUNT(DISTINCT user_id || '-' || session) FROM s
WITH d AS (SELECT DISTINCT user_id, date(ts) AS day FROM events), i AS (SELECT *, date(day, '-' || ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY day) || ' days') AS island FROM d) SELECT user_id, COUNT(*) AS streak FROM i GROUP BY user_id, island ORDER BY streak DESC, user_id LIMIT 5
WITH d AS (SELECT DISTINCT user_id, date(ts) AS day FROM events), i AS (SELECT *, julianday(day) - ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY day) AS island FROM d) SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM i GROUP BY user_id, island)
SELECT event || ' -> ' || next_event AS path, COUNT(*) AS n FROM (SELECT event, LEAD(event, 1, 'exit') OVER (PARTITION BY user_id ORDER BY ts) AS next_event FROM events) GROUP BY path ORDER BY n DESC, path
SELECT order_id, ROUND(PERCENT_RANK() OVER (ORDER BY TRY_REAL(amount)), 3) FROM orders WHERE customer_id = 'C001' ORDER BY order_id
SELECT order_id, TRY_REAL(amount) - AVG(TRY_REAL(amount)) OVER (PARTITION BY channel) AS diff FROM orders ORDER BY TRY_INTEGER(order_id) LIMIT 10
WITH d AS (SELECT order_date, COUNT(*) AS n FROM orders GROUP BY 1) SELECT order_date, n - LAG(n, 1, n) OVER (ORDER BY order_date) AS change FROM d LIMIT 10
WITH d AS (SELECT order_date, COALESCE(SUM(TRY_REAL(amount)), 0) AS rev FROM orders GROUP BY 1) SELECT order_date, SUM(rev) OVER (ORDER BY order_date ROWS 6 PRECEDING) FROM d LIMIT 14
WITH d AS (SELECT order_date, COUNT(*) AS n FROM orders GROUP BY 1) SELECT order_date, n, MAX(n) OVER (ORDER BY order_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS record FROM d LIMIT 12
SELECT substr(order_date, 1, 7) AS month, SUM(COUNT(*)) OVER (PARTITION BY substr(order_date, 1, 4) ORDER BY substr(order_date, 1, 7)) AS ytd FROM orders GROUP BY month
SELECT channel, RANK() OVER (ORDER BY COUNT(*) DESC) || '. ' || channel AS label FROM orders GROUP BY channel
-- Joins
SELECT c.country, ROUND(SUM(TRY_REAL(o.amount)), 2) AS revenue FROM orders o JOIN customers c ON c.customer_id = o.customer_id GROUP BY c.country ORDER BY revenue DESC
SELECT c.first_name || ' ' || c.last_name AS name, COUNT(*) AS n FROM orders o JOIN customers c USING (customer_id) GROUP BY c.customer_id ORDER BY n DESC, c.customer_id LIMIT 10
SELECT concat_ws(', ', c.city, c.country) AS place, COUNT(*) FROM orders JOIN customers c USING (customer_id) GROUP BY place
SELECT c.customer_id, c.email FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id WHERE o.order_id IS NULL ORDER BY 1
SELECT COUNT(*) FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id AND o.order_date >= '2024-12-01')
SELECT COUNT(*) AS orphans FROM orders WHERE product_id NOT IN (SELECT product_id FROM products)
SELECT p.category, c.segment, SUM(TRY_INTEGER(o.quantity) * TRY_REAL(p.price)) AS list_value FROM orders o JOIN products p USING (product_id) JOIN customers c USING (customer_id) GROUP BY 1, 2 ORDER BY 1, 2
SELECT p.name, (SELECT COUNT(*) FROM orders o WHERE o.product_id = p.product_id) AS n FROM products p ORDER BY n DESC, p.name LIMIT 5
SELECT c.customer_id, (SELECT o.amount FROM orders o WHERE o.customer_id = c.customer_id ORDER BY o.order_date DESC, o.order_id LIMIT 1) AS last_amount FROM customers c ORDER BY 1 LIMIT 10
SELECT a.product_id, b.product_id, COUNT(*) AS n FROM orders a JOIN orders b ON a.customer_id = b.customer_id AND a.order_date = b.order_date AND a.product_id < b.product_id GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10
SELECT p.category, COALESCE(SUM(TRY_REAL(o.amount)), 0) AS revenue FROM products p LEFT JOIN orders o ON o.product_id = p.product_id AND o.status = 'shipped' GROUP BY p.category
SELECT c.city, COUNT(*) FROM orders o, customers c WHERE o.customer_id = c.customer_id AND c.city = 'paris' COLLATE NOCASE GROUP BY c.city
SELECT FOLD(c.city) AS city, COUNT(*) FROM orders o JOIN customers c USING (customer_id) GROUP BY 1
SELECT substr(c.email, instr(c.email, '@') + 1) AS domain, COUNT(*) FROM orders JOIN customers c USING (customer_id) GROUP BY domain
WITH a AS (SELECT product_id, COUNT(*) AS n FROM orders WHERE order_date < '2023-01-15' GROUP BY 1), b AS (SELECT product_id, COUNT(*) AS n FROM orders WHERE order_date > '2024-12-15' GROUP BY 1) SELECT COALESCE(a.product_id, b.product_id) AS id, a.n, b.n FROM a FULL OUTER JOIN b ON a.product_id = b.product_id ORDER BY id
SELECT ch.channel, s.status, COUNT(o.order_id) FROM (SELECT DISTINCT channel FROM orders) ch CROSS JOIN (SELECT DISTINCT status FROM orders) s LEFT JOIN orders o ON o.channel = ch.channel AND o.status = s.status GROUP BY 1, 2
SELECT customer_id FROM orders WHERE channel = 'phone' AND order_date LIKE '2023-01%' INTERSECT SELECT customer_id FROM orders WHERE status = 'returned'
SELECT customer_id FROM orders WHERE order_date < '2024-01-01' EXCEPT SELECT customer_id FROM orders WHERE order_date >= '2024-10-01'
SELECT p.category, GROUP_CONCAT(DISTINCT o.channel) FROM orders o JOIN products p USING (product_id) WHERE o.order_id = '17' GROUP BY 1
SELECT COUNT(*) FROM orders o JOIN products p ON p.product_id = o.product_id WHERE ',' || p.tags || ',' LIKE '%,sale,%'
SELECT COUNT(*) FROM orders o JOIN customers c ON UPPER(TRIM(o.customer_id)) = UPPER(TRIM(c.customer_id)) WHERE TRY_DATE(o.order_date) < TRY_DATE(c.signup_date, '%d/%m/%Y')
SELECT c.segment, COUNT(DISTINCT c.customer_id) AS customers, COUNT(o.order_id) AS orders FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY c.segment
SELECT COUNT(*) FROM orders WHERE customer_id IN (SELECT customer_id FROM customers WHERE email REGEXP '^[a-z]+\.[a-z]+1[0-9]@')
SELECT p.name, p.category, SUM(TRY_INTEGER(o.quantity)) AS units FROM products p JOIN orders o USING (product_id) GROUP BY p.product_id HAVING units > 700 ORDER BY units DESC, p.name
-- Cohorts and funnels
WITH f AS (SELECT customer_id, MIN(substr(order_date, 1, 7)) AS cohort FROM orders GROUP BY 1) SELECT cohort, (CAST(substr(order_date, 1, 4) AS INT) - CAST(substr(cohort, 1, 4) AS INT)) * 12 + CAST(substr(order_date, 6, 2) AS INT) - CAST(substr(cohort, 6, 2) AS INT) AS age, COUNT(DISTINCT customer_id) FROM orders JOIN f USING (customer_id) GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 30
WITH f AS (SELECT customer_id, MIN(order_date) AS first_day FROM orders GROUP BY 1) SELECT substr(order_date, 1, 7) AS month, SUM(order_date = first_day) AS new_orders, SUM(order_date > first_day) AS repeat_orders FROM orders JOIN f USING (customer_id) GROUP BY month
WITH r AS (SELECT customer_id, julianday('2025-01-01') - julianday(MAX(order_date)) AS recency, COUNT(*) AS frequency FROM orders GROUP BY 1), s AS (SELECT NTILE(4) OVER (ORDER BY recency DESC, customer_id) AS r, NTILE(4) OVER (ORDER BY frequency, customer_id) AS f FROM r) SELECT r || f AS score, COUNT(*) FROM s GROUP BY 1
WITH u AS (SELECT user_id, MAX(event = 'view') AS viewed, MAX(event = 'cart') AS carted, MAX(event = 'purchase') AS bought FROM events GROUP BY 1) SELECT SUM(viewed), SUM(carted), SUM(bought), ROUND(1.0 * SUM(bought) / SUM(viewed), 3) FROM u
WITH f AS (SELECT user_id, MIN(date(ts)) AS day0 FROM events GROUP BY 1) SELECT day0, COUNT(DISTINCT f.user_id), COUNT(DISTINCT e.user_id) FROM f LEFT JOIN events e ON e.user_id = f.user_id AND date(e.ts) = date(day0, '+7 days') GROUP BY day0
SELECT n AS orders_placed, COUNT(*) AS customers FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer_id) GROUP BY n ORDER BY n
SELECT CASE WHEN n >= 25 THEN '25+' ELSE n END AS bucket, COUNT(*) FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer_id) GROUP BY bucket
SELECT COUNT(*) FROM (SELECT customer_id FROM orders GROUP BY 1 HAVING MAX(TRY_DATE(order_date)) < date('2024-12-31', '-90 days'))
SELECT user_id, GROUP_CONCAT(event, ' > ') AS journey FROM (SELECT * FROM events WHERE user_id IN ('1', '2') ORDER BY ts) GROUP BY user_id
SELECT AVG((julianday(bought) - julianday(seen)) * 24) AS hours FROM (SELECT MIN(CASE WHEN event = 'view' THEN ts END) AS seen, MIN(CASE WHEN event = 'purchase' THEN ts END) AS bought FROM events GROUP BY user_id) WHERE bought > seen
-- Distributions and statistics
SELECT channel, median(TRY_REAL(amount)), percentile(TRY_REAL(amount), 90), stddev(TRY_REAL(amount)) FROM orders GROUP BY channel
SELECT page, percentile_cont(TRY_INTEGER(duration_ms), 0.95) AS p95 FROM events GROUP BY page ORDER BY p95 DESC
SELECT TRY_REAL(amount) AS median FROM orders WHERE TRY_REAL(amount) IS NOT NULL ORDER BY 1 LIMIT 1 OFFSET (SELECT COUNT(TRY_REAL(amount)) / 2 FROM orders)
WITH r AS (SELECT TRY_REAL(amount) AS x, ROW_NUMBER() OVER (ORDER BY TRY_REAL(amount)) AS rn, COUNT(*) OVER () AS n FROM orders WHERE TRY_REAL(amount) IS NOT NULL) SELECT AVG(x) FROM r WHERE rn IN ((n + 1) / 2, (n + 2) / 2)
SELECT CAST(TRY_REAL(amount) / 50 AS INTEGER) * 50 AS bucket, COUNT(*) FROM orders GROUP BY bucket ORDER BY bucket
SELECT FLOOR(TRY_REAL(amount) / 100) * 100 || '+' AS bucket, COUNT(*) FROM orders GROUP BY 1
SELECT printf('%d-%d', b * 100, b * 100 + 99) AS band, COUNT(*) FROM (SELECT CAST(TRY_REAL(amount) / 100 AS INT) AS b FROM orders WHERE TRY_REAL(amount) >= 0) GROUP BY b ORDER BY b
SELECT FLOOR(LOG10(TRY_INTEGER(duration_ms))) AS magnitude, COUNT(*) FROM events WHERE TRY_INTEGER(duration_ms) > 0 GROUP BY magnitude
SELECT CAST(POWER(2, CEIL(LOG2(TRY_INTEGER(duration_ms)))) AS INTEGER) AS up_to, COUNT(*) FROM events GROUP BY 1
SELECT ROUND(TRY_REAL(amount), -2) AS nearest, COUNT(*) FROM orders WHERE customer_id = 'C002' GROUP BY 1
SELECT EXP(AVG(LN(TRY_REAL(amount)))) AS geometric_mean FROM orders WHERE TRY_REAL(amount) > 0
SELECT SQRT(AVG(TRY_REAL(amount) * TRY_REAL(amount)) - AVG(TRY_REAL(amount)) * AVG(TRY_REAL(amount))) AS sd FROM orders
WITH s AS (SELECT AVG(TRY_REAL(amount)) AS mu, stddev(TRY_REAL(amount)) AS sd FROM orders) SELECT COUNT(*) FROM orders, s WHERE ABS(TRY_REAL(amount) - mu) > 1.5 * sd
WITH q AS (SELECT percentile(TRY_INTEGER(duration_ms), 25) AS q1, percentile(TRY_INTEGER(duration_ms), 75) AS q3 FROM events) SELECT COUNT(*) FROM events CROSS JOIN q WHERE TRY_INTEGER(duration_ms) > q3 + 1.5 * (q3 - q1)
SELECT corr(TRY_REAL(amount), TRY_INTEGER(quantity)), regr_slope(TRY_REAL(amount), julianday(order_date)) FROM orders
SELECT TRY_INTEGER(quantity) AS q, COUNT(*) AS n, substr('##########', 1, COUNT(*) / 100) AS bar FROM orders GROUP BY q
SELECT TRY_INTEGER(quantity) AS q, printf('%.*c', COUNT(*) / 50, '#') AS bar FROM orders GROUP BY q
SELECT substr(CAST(ABS(CAST(TRY_REAL(amount) AS INTEGER)) AS TEXT), 1, 1) AS digit, COUNT(*), ROUND(LOG(1 + 1.0 / 3), 3) FROM orders WHERE ABS(TRY_REAL(amount)) >= 1 GROUP BY digit
SELECT COUNT(*) FROM orders WHERE TRY_REAL(amount) % 10 = 0
SELECT MOD(TRY_INTEGER(user_id), 2) AS arm, AVG(event = 'purchase') FROM events GROUP BY arm
SELECT -SUM(p * LOG2(p)) AS entropy FROM (SELECT COUNT(*) * 1.0 / SUM(COUNT(*)) OVER () AS p FROM events GROUP BY page)
SELECT c.country, ROUND(AVG(6371 * ACOS(MIN(1, SIN(RADIANS(51.5)) * SIN(RADIANS(TRY_REAL(lat))) + COS(RADIANS(51.5)) * COS(RADIANS(TRY_REAL(lat))) * COS(RADIANS(TRY_REAL(lon))))))) AS km FROM orders JOIN customers c USING (customer_id) GROUP BY 1
SELECT CASE WHEN TRY_REAL(amount) < 0 THEN 'refund' WHEN TRY_REAL(amount) < 100 THEN 'under 100' WHEN TRY_REAL(amount) IS NULL THEN 'unknown' ELSE '100 and over' END AS band, COUNT(*) FROM orders GROUP BY band ORDER BY MIN(TRY_REAL(amount))
SELECT SUM(TRY_REAL(discount) * TRY_REAL(amount)) / SUM(TRY_REAL(amount)) AS weighted, MAX(0, MIN(TRY_REAL(amount))) FROM orders
-- Data quality
SELECT COUNT(*) - COUNT(amount) AS blank, COUNT(amount) - COUNT(TRY_REAL(amount)) AS unreadable FROM orders
SELECT amount, COUNT(*) FROM orders WHERE amount IS NOT NULL AND TRY_REAL(amount) IS NULL GROUP BY amount
SELECT customer_id, order_date, product_id, COUNT(*) AS n, GROUP_CONCAT(order_id) FROM orders GROUP BY 1, 2, 3 HAVING n > 1
SELECT COUNT(*) FROM (SELECT DISTINCT * FROM orders)
SELECT COUNT(*) FROM orders WHERE rowid NOT IN (SELECT MIN(rowid) FROM orders GROUP BY customer_id, order_date)
SELECT typeof(amount), typeof(TRY_REAL(amount)), COUNT(*) FROM orders GROUP BY 1, 2
SELECT COUNT(*) FROM orders WHERE order_date NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]'
SELECT DISTINCT amount FROM orders WHERE amount GLOB '*[^0-9.-]*'
SELECT coupon, COUNT(*) FROM orders WHERE coupon REGEXP '^[A-Z]+[0-9]{2}$' GROUP BY coupon
SELECT LENGTH(coupon) AS len, COUNT(*) FROM orders GROUP BY len
SELECT '[' || channel || ']' AS raw, quote(channel), hex(channel), COUNT(*) FROM orders GROUP BY channel
SELECT COUNT(*) FROM orders WHERE channel <> TRIM(channel) OR instr(channel, char(160)) > 0
SELECT LOWER(channel) AS k, COUNT(DISTINCT channel) AS spellings, GROUP_CONCAT(DISTINCT channel) FROM orders GROUP BY k HAVING spellings > 1
SELECT COUNT(DISTINCT channel COLLATE NOCASE), COUNT(DISTINCT channel) FROM orders
SELECT SUM(shipped_at IS NULL OR shipped_at = '') AS missing, SUM(date(shipped_at) < order_date) AS backwards FROM orders
SELECT id + 1 AS gap_from FROM (SELECT TRY_INTEGER(order_id) AS id, LEAD(TRY_INTEGER(order_id)) OVER (ORDER BY TRY_INTEGER(order_id)) AS next_id FROM orders) WHERE next_id > id + 1
SELECT 'amount' AS col, COUNT(DISTINCT amount) AS distinct_values, MIN(amount), MAX(amount) FROM orders UNION ALL SELECT 'coupon', COUNT(DISTINCT coupon), MIN(coupon), MAX(coupon) FROM orders
SELECT SUM(CAST(REPLACE(REPLACE(amount, '$', ''), ',', '') AS REAL)) FROM orders
SELECT SUM(CAST(amount AS DECIMAL(10, 2))) FROM orders WHERE status = 'shipped'
SELECT SUM(amount * quantity) FROM orders
SELECT COUNT(*) FROM orders WHERE quantity > 5 AND TRY_REAL(discount) IS NOT NULL
SELECT order_id, COALESCE(TRY_REAL(amount), 'missing') AS amount FROM orders WHERE customer_id = 'C003'
-- Text, JSON and single rows
SELECT * FROM orders WHERE customer_id = 'C042' ORDER BY TRY_DATE(order_date) DESC
SELECT * FROM orders WHERE order_id = 1234
SELECT * FROM events LIMIT 5
SELECT order_id, status FROM orders WHERE status COLLATE NOCASE IN ('RETURNED', 'Cancelled') AND TRY_REAL(amount) > 495
SELECT page, COUNT(*) FROM events WHERE page LIKE '/product/%' AND page NOT LIKE '%test%' GROUP BY page
SELECT CASE WHEN instr(page, '?') > 0 THEN substr(page, 1, instr(page, '?') - 1) ELSE page END AS path, COUNT(*) FROM events GROUP BY path
SELECT substr(page, 1, instr(page, '?') - 1) AS path, COUNT(*) FROM events GROUP BY path
SELECT UPPER(substr(status, 1, 1)) || LOWER(substr(status, 2)) AS status, COUNT(*) FROM orders GROUP BY 1
SELECT LENGTH(page) - LENGTH(REPLACE(page, '/', '')) AS depth, COUNT(*) FROM events GROUP BY depth
SELECT substr('000000' || order_id, -6, 6) AS padded FROM orders WHERE customer_id = 'C005'
SELECT json_extract(props, '$.device') AS device, COUNT(*) FROM events GROUP BY device
SELECT props ->> '$.device' AS device, AVG(props ->> '$.items') FROM events WHERE event = 'cart' GROUP BY 1
SELECT json_object('channel', channel, 'orders', COUNT(*)) FROM orders GROUP BY channel
SELECT format('%s bought %d on %s', customer_id, TRY_INTEGER(quantity), order_date) AS line FROM orders WHERE TRY_REAL(amount) > 498
SELECT customer_id || ': ' || ROUND(SUM(TRY_REAL(amount)), 2) || ' (' || COUNT(*) || ' orders)' AS summary FROM orders GROUP BY customer_id ORDER BY customer_id LIMIT 5
SELECT page, time(AVG(TRY_INTEGER(duration_ms)) / 1000, 'unixepoch') AS typical FROM events GROUP BY page
SELECT REPLACE(GROUP_CONCAT(DISTINCT product_id), ',', ', ') FROM orders WHERE customer_id = 'C009'
SELECT RTRIM(coupon, '0123456789') AS family, COUNT(*) FROM orders WHERE coupon IS NOT NULL GROUP BY family
SELECT order_id, order_date, ROUND(TRY_REAL(amount) * 1.2, 2) AS gross FROM orders WHERE coupon IS NOT NULL AND LOWER(coupon) LIKE 'welcome%' ORDER BY order_date DESC, order_id LIMIT 20 OFFSET 20
SELECT COUNT(*) FROM events WHERE jaro_winkler_similarity(FOLD(event), 'purchse') > 0.9
