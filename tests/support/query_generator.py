"""Seeded queries over awkward data, for comparing the two engines."""
# ruff: noqa: E501

import csv
import io
import random

WORDS = ["web", "Web", "WEB ", " store", "Ärger", "ärger", "İz", "\u212aelvin", "kelvin", "a%b", "a_b", "x\u00a0", "日本",
         "it's", "12", "7 dwarfs", "-3.5e1", "line\nbreak", "\\", "👨\u200d🔧", "Z", ""]  # fmt: skip
COLUMNS = {
    "small": ["0", "1", "2", "3", "-1", "-7", "10", "12", "100", ""],
    "whole": ["1", "2", "3.0", " 4", "+5", "-6", "0", ""],
    "amount": ["0.25", "1.5", "-2.75", "0", "10", "2.5", "-0.5", "1e2", "3.0", "1000.125", ""],
    "price": ["2.675", "1.005", "0.125", "19.99", "-1.015", "0.1", "1234.565", "8.345", ""],
    "big": ["9223372036854775807", "-9223372036854775808", "9007199254740993", "4611686018427387904", "1", "-1", ""],
    "dirty": ["1", "2.5", "abc", "3 apples", " 4 ", "-", "1e1", "0x10", "1,234", ".5", ""],
    "german": ["1.234,5", "0,25", "-7,5", "12", ""],
    "day": ["2024-02-29", "2025-01-31", "2025-12-31", "2025-03-01", "1969-12-31", "2025-01-05", "2023-01-01", ""],
    "moment": ["2025-01-31 10:30:00", "2025-01-31T23:59:59", "2025-03-01", "2024-12-31 23:30:00+02:00", ""],
    "precise": ["2025-01-31 10:30:00.25", "2025-01-31 10:30:00.123456", "0987-06-05 04:03:02", ""],
    "uk": ["31/01/2025", "1/2/2025", "29/02/2024", ""],
    "flag": ["yes", "No", "TRUE", ""],
    "word": WORDS,
    "kind": ["a", "b", "B", "c c", ""],
    "nothing_": [""],
}


def table_text(rows, seed):
    rng, text = random.Random(seed), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", *COLUMNS])
    writer.writerows([number + 1, *map(rng.choice, COLUMNS.values())] for number in range(rows))
    return text.getvalue()


TABLES = {"t": table_text(60, 1), "u": table_text(9, 2), "void": table_text(0, 3)}

# Productions. `{x}` expands the rule x, and `@` is a table alias in scope. Reals that are summed or
# compared are multiples of 1/8, so that only `inexact` values can differ in their last digits.
RULES = {
    "int": [
        "TRY_INTEGER(@small)", "TRY_INTEGER(@id)", "TRY_INTEGER(@whole)", "TRY_INTEGER(@dirty)", "TRY_BOOLEAN(@flag)",
        "0", "1", "2", "-3", "7",
        "({int} + {int})", "({int} - {int})", "{int} * {int}", "({int} / {int})", "({int} % {int})", "(- {int})",
        "abs({int})", "length({text})", "instr({text}, {text})", "CAST({real} AS INTEGER)", "CAST({text} AS INTEGER)",
        "({cond})", "coalesce({int}, {int})", "nullif({int}, {int})", "CASE WHEN {cond} THEN {int} ELSE {int} END",
        "CASE {text} WHEN {text} THEN {int} WHEN 'a' THEN NULL END", "max({int}, {int})", "sign({real})",
        "iif({cond}, {int}, NULL)", "CAST(strftime('%m', {date}) AS INTEGER)", "TRY_INTEGER({text})", "floor({int})",
        "(strftime('%s', {time}) - strftime('%s', {date})) / 86400", "(strftime('%Y', {date}) + 1)",
        "unixepoch({time}) % 1000", "unicode({text})", "CAST(log10({int} * 500) AS INTEGER)",
    ],
    "real": [
        "TRY_REAL(@amount)", "TRY_REAL(@dirty)", "TRY_REAL(@german, '1.234,56')", "TRY_REAL(@small)", "0.5", "2.0",
        "-1.25", "CAST(@amount AS REAL)", "CAST(@dirty AS REAL)",
        "({real} + {number})", "({number} - {real})", "{real} * {int}", "({number} / 4.0)", "abs({real})",
        "round({number})", "CAST({int} AS REAL)", "coalesce({real}, {real})", "nullif({real}, 0)", "floor({real})",
        "ceil({real})", "min({real}, {real})", "(julianday({date}) - julianday('2025-01-01'))", "abs(@whole)",
        "mod({number}, {real})", "({real} % {number})", "floor(log2({number}))", "ceil(log({int} * 100))", "floor(log(2, {number}))",
    ],
    "mixed": [
        "coalesce({real}, 0)", "CASE WHEN {cond} THEN {real} ELSE {int} END", "(@amount + 1)", "(@whole * @small)",
        "max({real}, 0)", "min({int}, {real})", "({mixed} / 2)", "({mixed} * {int})", "abs({mixed})", "(- {mixed})",
    ],
    "number": ["{int}", "{int}", "{real}", "{real}", "{mixed}"],
    "inexact": [
        "round(TRY_REAL(@price), 2)", "round(TRY_REAL(@price) * {int}, 2)", "round({number} / 3.0, 1)",
        "round({real}, 2)", "({number} / {real})", "sqrt({number})", "ln({number})", "pow({number}, 2)",
        "julianday(TRY_DATETIME(@moment))", "julianday(TRY_DATETIME(@precise))", "(1e308 * {real} - 1e308 * {real})",
        "{math}({number})", "{math}({number})", "atan2({number}, {number})", "log({number}, {number})", "round({real}, -1)",
    ],
    "math": ["log", "log2", "log10", "exp", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "degrees", "radians"],
    "huge": [
        "TRY_INTEGER(@big)", "(TRY_INTEGER(@big) + {int})", "TRY_INTEGER(@big) * {int}", "(TRY_INTEGER(@big) / {int})",
        "(TRY_INTEGER(@big) > 9007199254740992.0)", "coalesce(TRY_INTEGER(@big), 0.5)", "CAST(TRY_REAL(@big) AS INT)",
        "(- TRY_INTEGER(@big))", "(@big + 0)", "(TRY_INTEGER(@big) % {int})", "abs(TRY_INTEGER(@big))",
    ],
    "text": [
        "@word", "@word", "@kind", "@kind", "@small", "@dirty", "@nothing_", "'web'", "'a'", "''", "'Ä'", "'1'",
        "lower({text})", "upper({text})", "trim({text})", "ltrim({text}, 'w1 ')", "rtrim({text}, {text})",
        "substr({text}, 2)", "substr({text}, 1, 3)", "substr({text}, -2)", "substr({text}, {int}, {int})",
        "replace({text}, 'e', {text})", "({text} || {text})", "({text} || {int})", "coalesce({text}, {text})",
        "nullif({text}, 'a')", "CAST({int} AS TEXT)", "strftime('%Y-%m', {date})", "strftime('%w %W %j', {date})",
        "strftime('%H:%M:%S', {time})", "datetime({time})", "time({time})", "{date}", "{time}",
        "CASE WHEN {cond} THEN {text} ELSE {date} END",
        "concat({text}, {int}, {text})", "concat({real}, NULL)", "concat_ws({text}, {text}, {int}, NULL)", "{printed}", "{printed}",
        "({text} COLLATE NOCASE)", "({real} || 'x')", "CAST({mixed} AS TEXT)", "quote({number})", "hex({text})", "fold({text})",
        "typeof({number})", "substr({text}, 1, {int})", "datetime({int} * 4000, 'unixepoch')", "date({date}, {int} || ' days')",
    ],
    "printed": [
        "printf('%s-Q%d', {text}, {int})", "format('%5s|%-4s|%.2s', {text}, {text}, @small)", "printf('%s', {text})",
        "printf('%03d %+d %,d %4i %-3d%%', {int}, {number}, {int} * 999, {text}, {int})", "printf('%d %s')",
        "printf('%.2f %.0f', TRY_REAL(@price), {number})", "printf('%f|%+8.1f|%07.2f', {real}, TRY_REAL(@price) / 50, {text})",
        "printf('%x %e', {int}, {real})",
    ],
    "date": [
        "TRY_DATE(@day)", "TRY_DATE(@uk, '%d/%m/%Y')", "date(@day)", "TRY_DATE(@word)", "date('2025-01-31')",
        "date({time})", "date({date}, 'start of month')", "date({date}, '+1 month')", "date({date}, '-400 days')",
        "date({date}, 'weekday 0', '-6 days')", "date({date}, '-1 year', 'start of year')", "date(@moment)",
    ],
    "time": [
        "TRY_DATETIME(@moment)", "TRY_DATETIME(@precise)", "TRY_DATETIME(@day)", "datetime({date}, '+90 minutes')",
    ],
    "op": ["=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT", "!=", "=="],
    "cond": [
        "{number} {op} {number}", "{text} {op} {text}", "@small {op} 2", "{date} {op} '2025-01-31'",
        "{time} {op} '2025-03-01'", "{date} {op} '2025'", "{time} {op} {date}", "{text} IS NULL", "{number} NOT NULL",
        "{text} {op} {text} COLLATE NOCASE", "{text} LIKE {pattern}", "{text} NOT LIKE {pattern}", "@word LIKE 'a!%b' ESCAPE '!'", "{text} LIKE {text}",
        "{int} IN (1, 2, NULL)", "{int} NOT IN (0, 2.0, {int})", "{text} IN ('web', 'a', {text})", "@id IN (1, 2, '3')",
        "{number} BETWEEN {number} AND {number}", "{date} NOT BETWEEN '2024-01-01' AND '2025-01-31'",
        "({cond} AND {cond})", "({cond} OR {cond})", "(NOT {cond})", "{number}", "{int} IS TRUE", "NULL",
        "{cond} AND NOT {cond} OR {cond}", "@kind IN (SELECT kind FROM u)", "{int} NOT IN (SELECT TRY_INTEGER(small) FROM u)",
        "EXISTS (SELECT 1 FROM u z WHERE z.kind = @kind AND z.id <> @id)", "@kind NOT IN (SELECT kind FROM void)",
        "{real} > (SELECT sum(TRY_REAL(z.amount)) FROM u z WHERE z.small = @small)",
        "({key}, {int}) {op} (@kind, {int})", "(@kind, @small, {int}) {op} ({text}, 2, {number})", "(@kind, {int}) BETWEEN ('a', 1) AND ('b', 2)",
        "(@kind, @small) {in} (VALUES ('a', 1), ('b', '2'), ({text}, NULL))", "(@kind, {int}) {in} (SELECT kind, TRY_INTEGER(small) FROM u)",
        "(@id, coalesce(@kind, '')) {in} (SELECT id, kind FROM u WHERE kind > '')", "{text} COLLATE NOCASE {in} ('WEB', 'b')",
        "@word COLLATE NOCASE BETWEEN 'a' AND 'w'", "@kind COLLATE NOCASE {in} (SELECT upper(kind) FROM u)", "{text} GLOB '[a-w]*'",
        "{text} REGEXP '^\\w+$'", "@small {in} (VALUES (1), (2))", "@kind {in} (SELECT value FROM json_each(json_array('a', 'B')))",
    ],
    "ranking": ["row_number", "rank", "dense_rank"],
    "first": ["= 1", "= 2", "<= 3", "< 2"],
    "in": ["IN", "NOT IN"],
    "extreme": ["min", "max"],
    "pattern": ["'w%'", "'%EB%'", "'_rger'", "'ä%'", "'k%'", "'%\\'", "'a_b'", "'%'", "'i%'", "'line%k'", "'1%'"],
    "key": ["{int}", "{text}", "@kind", "@flag", "{date}", "{real}", "@word COLLATE NOCASE"],
    "value": ["{number}", "{text}", "{int}", "{key}", "{inexact}", "{value}", "{value}", "NULL"],
    "exact_sum": [
        "count(*)", "count({key})", "count(DISTINCT {key})", "sum({number})", "total({number})", "sum(DISTINCT {int})",
        "min({key})", "max({key})", "max({mixed})", "sum({cond})", "count(*) FILTER (WHERE {cond})", "sum(@whole)", "sum(@dirty)",
        "sum({real}) FILTER (WHERE {cond})", "coalesce(sum({real}), 0)", "sum({int}) / count(*)",
    ],
    "aggregate": [
        "{exact_sum}", "{exact_sum}", "{exact_sum}", "avg({number})", "avg(@dirty)", "round(avg({int}), 2)",
        "median({number})", "percentile({real}, 90)", "percentile_cont({int}, 0.25)", "percentile_disc({real}, 0.3)",
        "stddev({number})", "var_pop({int})", "corr({real}, {int})", "covar_samp({int}, {int})", "median(@dirty)",
        "regr_slope({real}, {int})", "regr_intercept({int}, {int})", "regr_r2({real}, {int})",
        "round(100.0 * sum({cond}) / count(*), 1)", "sum(TRY_REAL(@price))", "group_concat(DISTINCT {key})",
        "group_concat(DISTINCT {text}) FILTER (WHERE {cond})",
    ],
    "direction": ["", " DESC", " ASC", " NULLS LAST", " DESC NULLS FIRST"],
    "over": ["PARTITION BY {key} ORDER BY {key}{direction}", "ORDER BY {key}{direction}", "PARTITION BY @kind", ""],
    "frame": [
        "ROWS BETWEEN 2 PRECEDING AND CURRENT ROW", "ROWS UNBOUNDED PRECEDING", "ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING",
        "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", "", "",
    ],
    "range": [
        "RANGE BETWEEN 2 PRECEDING AND CURRENT ROW", "RANGE 1.5 PRECEDING", "RANGE BETWEEN 1 FOLLOWING AND 10 FOLLOWING",
        "RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING", "RANGE BETWEEN 0 PRECEDING AND 0.25 FOLLOWING",
        "RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING", "GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
    ],
    "ranged": ["count(*)", "sum({int})", "avg({real})", "max({key})", "first_value(@id)"],
    "window": [
        "{ranged} OVER (ORDER BY {number}{direction} {range})", "{ranged} OVER (PARTITION BY @kind ORDER BY {int}{direction} {range})",
        "row_number() OVER ({over})", "rank() OVER ({over})", "dense_rank() OVER ({over})", "ntile(3) OVER ({over})",
        "percent_rank() OVER ({over})", "cume_dist() OVER ({over})", "lag({number}) OVER ({over})",
        "lead({real}, 2, 0) OVER ({over})", "first_value({key}) OVER ({over})", "last_value({key}) OVER ({over} {frame})",
        "sum({number}) OVER ({over} {frame})", "avg({int}) OVER ({over} {frame})", "count(*) OVER ({over} {frame})",
        "max({key}) OVER ({over} {frame})", "median({real}) OVER ({over} {frame})", "stddev({int}) OVER ({over})",
        "count({key}) FILTER (WHERE {cond}) OVER ({over})",
    ],
    "table": ["t", "t", "t", "t", "u", "void", "(SELECT * FROM t WHERE kind IS NOT 'a')"],
    "where": ["", "WHERE {cond}"],
    "limit": ["", "", "LIMIT 5", "LIMIT 4 OFFSET 2", "LIMIT 0", "LIMIT 3, 2"],
    "join": ["JOIN", "LEFT JOIN", "JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN"],
    "setop": ["UNION", "UNION ALL", "EXCEPT", "INTERSECT"],
}  # fmt: skip

# Each shape has the aliases that its expressions may use. Rows must come in SQLite's order; where SQL
# leaves that to the join planner, the shape orders them.
SHAPES = [
    ("a", "SELECT {value}, {value} AS x FROM {table} a {where} {limit}"),
    ("a", "SELECT printf('%.2f %5s %,d', {exact_sum}, kind, count(*)), round(avg({int}), 1) || '%' FROM t a GROUP BY kind"),
    ("a", "SELECT a.id, {huge} FROM {table} a {where}"),
    ("a", "SELECT {value}, {key} AS k FROM {table} a {where} ORDER BY k{direction}, ({key} || ''){direction} {limit}"),
    ("a", "SELECT DISTINCT {key}, {key} FROM {table} a {where} {limit}"),
    ("a", "SELECT {aggregate}, {aggregate} FROM {table} a {where}"),
    ("a", "SELECT sum(TRY_INTEGER(big)), group_concat({text}, '|') FROM {table} a {where}"),
    ("a", "SELECT {key} AS k, {aggregate}, {aggregate} FROM {table} a {where} GROUP BY k {limit}"),
    ("a", "SELECT {key}, {key}, {exact_sum} AS n FROM {table} a GROUP BY 1, 2 HAVING count(*) > 1 ORDER BY n{direction}, 2, 1"),
    ("a", "SELECT a.id, a.word, TRY_DATE(day), {aggregate} FROM {table} a {where} GROUP BY a.id {limit}"),
    ("a", "SELECT kind, {exact_sum} AS n, rank() OVER (ORDER BY count(*) DESC) FROM {table} a GROUP BY kind ORDER BY 1"),
    ("a", "SELECT a.id, {window} FROM {table} a {where} {limit}"),
    ("a", "SELECT * FROM (SELECT id, {key} AS k, row_number() OVER ({over}) AS n FROM t a) WHERE n <= 2 ORDER BY id"),
    ("ab", "SELECT a.id, b.id, {value} FROM {table} a {join} u b ON a.kind = b.kind AND {cond} {where} ORDER BY 1, 2"),
    ("ab", "SELECT {key}, {aggregate} FROM t a {join} {table} b USING (small) {where} GROUP BY 1"),
    ("a", "WITH c(k, n) AS (SELECT {key}, {exact_sum} FROM {table} a GROUP BY 1) SELECT *, (SELECT count(n) FROM c) FROM c"),
    ("a", "WITH c AS (SELECT {number} AS x, kind FROM t a {where}) SELECT kind, sum(x), count(x) FROM c GROUP BY kind"),
    ("a", "SELECT {int}, {text} FROM {table} a {where} {setop} SELECT {int}, {text} FROM u a {limit}"),
    ("a", "SELECT {number} AS x FROM u a UNION ALL SELECT {number} FROM {table} a {where} UNION ALL SELECT NULL"),
    ("a", "SELECT id, (SELECT count(*) FROM u z WHERE z.kind = a.kind), (SELECT word FROM u ORDER BY 1) FROM t a {where}"),
    ("a", "WITH c AS (SELECT id, {ranking}() OVER (PARTITION BY {key} ORDER BY {key}{direction}, small) AS n FROM t a {where}) SELECT * FROM c WHERE n {first} ORDER BY id"),
    ("a", "SELECT u.id, n, following FROM u LEFT JOIN (SELECT kind, row_number() OVER (PARTITION BY kind ORDER BY day DESC) AS n, lead(id) OVER (PARTITION BY kind ORDER BY day DESC) AS following FROM t a {where}) z ON z.kind = u.kind AND n {first} ORDER BY 1, 2"),
    ("a", "SELECT a.rowid, {ranged} OVER (ORDER BY {number}{direction} {range}) FROM t a {where} ORDER BY 1"),
    ("a", "SELECT {key} AS k, {extreme}({key}), a.id, {text}, count(*) FROM {table} a {where} GROUP BY k"),
    ("a", "SELECT a.word, {number}, {extreme}({number}) FROM {table} a {where}"),
    ("ab", "SELECT b.id, a.word, {extreme}(a.id || {text}) FROM t a JOIN u b ON a.kind = b.kind GROUP BY b.id"),
    ("a", "SELECT word, {aggregate} FROM {table} a {where} GROUP BY 1 COLLATE NOCASE ORDER BY 1 COLLATE NOCASE{direction}"),
    ("a", "SELECT k, count(*), sum(k = 'WEB') FROM (SELECT {text} COLLATE NOCASE AS k FROM t a) WHERE k {op} 'B' GROUP BY k"),
    ("a", "WITH v(k, n) AS (VALUES ('a', 1), ('B', 2.5), (NULL, 3)) SELECT a.id, v.*, {value} FROM t a {join} v ON k = kind ORDER BY 1, 3"),
    ("a", "SELECT a.id, v.column1 FROM t a JOIN (VALUES (1), (2), (10)) v ON column1 = a.small {where} ORDER BY 1"),
    ("a", "WITH RECURSIVE c(d) AS (SELECT '2025-01-01' UNION ALL SELECT date(d, '+1 day') FROM c LIMIT 40) SELECT d, {exact_sum} FROM c LEFT JOIN t a ON {date} = d GROUP BY d"),
    ("a", "SELECT id, CASE WHEN {cond} THEN {number} ELSE {text} END, json_array({key}, {int}) FROM {table} a {where}"),
]  # fmt: skip


def generate(seed):
    rng = random.Random(seed)
    aliases, shape = rng.choice(SHAPES)

    def expand(template, depth):
        text, *parts = template.split("{")
        for part in parts:
            rule, _, after = part.partition("}")
            options = RULES[rule]
            if depth > rng.randint(1, 4):
                options = sorted(options, key=lambda option: option.count("{"))[: max(2, len(options) // 3)]
            text += expand(rng.choice(options), depth + 1) + after
        return text

    first, *rest = expand(shape, 0).split("@")
    return first + "".join(f"{rng.choice(aliases)}.{part}" for part in rest)
