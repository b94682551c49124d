"""PostgreSQL's catalog. Each function is one query."""

import json
from collections.abc import Sequence
from typing import Any

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables.model import ForeignKey, Name, ServerColumn, ServerTable, stored_name

_KINDS = {"r": "table", "p": "table", "v": "view", "m": "materialized view", "f": "foreign table"}
_READABLE = """pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"""
_NAME = "json_build_array(n.nspname, c.relname, quote_ident(n.nspname) || '.' || quote_ident(c.relname))"
# A partition is listed only to a role that cannot read the table that it is part of.
_NAMES = f"""SELECT {_NAME} FROM {_READABLE} AND n.nspname NOT IN ('pg_catalog', 'information_schema')
  AND NOT (c.relispartition AND has_any_column_privilege(pg_partition_root(c.oid), 'SELECT'))
ORDER BY NOT pg_table_is_visible(c.oid), n.nspname, c.relname"""


def _column_names(table: str, numbers: str, name: str = "a.attname") -> str:
    return f"""(SELECT json_agg({name} ORDER BY place) FROM unnest({numbers}) WITH ORDINALITY u(number, place)
      JOIN pg_catalog.pg_attribute a ON a.attrelid = {table} AND a.attnum = number)"""


# A key does not hold for the rows of tables that inherit from its own, nor a partial index for all rows. Sizes count
# rows that row security hides. `reltuples` is -1 before the first ANALYZE, and was 0 until version 14.
_TABLES = f"""SELECT {_NAME}, c.relkind::text, obj_description(c.oid, 'pg_class'),
  (SELECT coalesce(json_agg(json_build_array(a.attname, quote_ident(a.attname),
      CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE format_type(t.oid, a.atttypmod) END,
      NOT a.attnotnull, col_description(c.oid, a.attnum)) ORDER BY a.attnum), '[]')
    FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      AND has_column_privilege(c.oid, a.attnum, 'SELECT')),
  (SELECT coalesce(json_agg(json_build_array(i.indisprimary,
      {_column_names("c.oid", "(i.indkey::int2[])[:i.indnkeyatts - 1]")}) ORDER BY i.indexrelid), '[]')
    FROM pg_catalog.pg_index i
    WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
      AND NOT (c.relkind = 'r' AND c.relhassubclass)),
  (SELECT coalesce(json_agg(json_build_array({_column_names("k.conrelid", "k.conkey")}, target.name,
      {_column_names("k.confrelid", "k.confkey")}, {_column_names("k.conrelid", "k.conkey", "quote_ident(a.attname)")},
      {_column_names("k.confrelid", "k.confkey", "quote_ident(a.attname)")}) ORDER BY k.conname), '[]')
    FROM pg_catalog.pg_constraint k, LATERAL (SELECT {_NAME} AS name FROM {_READABLE} AND c.oid = k.confrelid) target
    WHERE k.conrelid = c.oid AND k.contype = 'f' AND k.conparentid = 0),
  (SELECT json_build_array(
      CASE WHEN bool_and(p.reltuples > 0 OR pg_relation_size(p.oid) = 0 AND p.relkind <> 'f')
        THEN sum(greatest(p.reltuples, 0)::bigint) END,
      CASE WHEN bool_and(p.relkind <> 'f') THEN sum(pg_relation_size(p.oid)) END)
    FROM pg_catalog.pg_class p
    WHERE p.oid IN (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid)) AND p.relkind IN ('r', 'm', 'f')
      AND NOT row_security_active(c.oid) AND NOT (c.relkind = 'r' AND c.relhassubclass))
FROM {_READABLE}"""


def names(server: Server, deadline: Deadline) -> list[Name]:
    return [_name(json.loads(name)) for (name,) in server.fetch(_NAMES, deadline)]


def find(server: Server, written: Sequence[str], deadline: Deadline) -> ServerTable | None:
    parts = [literal(stored_name(part, folds_quoted=False)) for part in reversed(written)]
    conditions = [*map("{} = {}".format, ("c.relname", "n.nspname", "current_database()"), parts)]
    if len(parts) == 1:
        conditions.append("pg_table_is_visible(c.oid)")
    return next(iter(_tables(server, " AND ".join(conditions), deadline)), None)


def describe(server: Server, wanted: Sequence[Name], deadline: Deadline) -> list[ServerTable]:
    pairs = ", ".join(f"({', '.join(map(literal, name.parts))})" for name in wanted)
    return _tables(server, f"(n.nspname, c.relname) IN ({pairs})", deadline)


def _tables(server: Server, condition: str, deadline: Deadline) -> list[ServerTable]:
    return [
        _table(_KINDS[kind], comment, *map(json.loads, (name, *details)))
        for name, kind, comment, *details in server.fetch(f"{_TABLES} AND {condition}", deadline)
    ]


def _table(
    kind: str, comment: str | None, name: Any, columns: Any, unique: Any, foreign: Any, sizes: Any
) -> ServerTable:
    readable = {column[0] for column in columns}
    keys = [(is_primary, tuple(key)) for is_primary, key in unique if readable.issuperset(key)]
    primary = next((key for is_primary, key in keys if is_primary), ())
    return ServerTable(
        _name(name),
        kind,
        tuple(ServerColumn(*column) for column in columns),
        comment,
        primary,
        tuple(dict.fromkeys(key for _, key in keys if key != primary)),
        tuple(
            ForeignKey(tuple(own), _name(target), tuple(theirs), (tuple(own_sql), tuple(their_sql)))
            for own, target, theirs, own_sql, their_sql in foreign
            if readable.issuperset(own)
        ),
        *sizes,
    )


def _name(fields: list[str]) -> Name:
    schema, table, written = fields
    return Name((schema, table), written)
