"""The first of two barriers between a caller's SQL and a server. The second is the server's own.

It judges tokens, lexed as that server lexes them. A parser of ours would refuse good SQL that it does not know.
"""

import re
import sys

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import fold_name, tokens, unquoted
from tabulite_mcp.database.sqlite.guard import read_only_error

_QUERIES = ("select", "with", "values", "table")
_WRITES = ("insert", "update", "delete", "merge")
_LOCKS = (["update"], ["share"], ["no", "key"], ["key", "share"])
# The functions of PostgreSQL and its usual extensions that do more than read tables.
_ACTING = re.compile(
    r"""
    # They run SQL that is in a string, or reach another server.
      (query|cursor)_to_xml\w* | ts_stat | ts_rewrite | crosstab[234]? | connectby | xpath_table
    | dblink(_\w+)? | postgres_fdw_disconnect\w* | http_(get|post|put|patch|delete|head)
    # They change settings, sequences or large objects, take locks, or signal other sessions.
    | set_config | nextval | setval | txid_current | pg_current_xact_id | pg_export_snapshot | pg_nextoid
    | lo_(close|creat|create|export|from_bytea|import|open|put|truncate|truncate64|unlink) | lowrite
    | pg_(try_)?advisory_\w+ | pg_(cancel|terminate)_backend | pg_notify
    # They reach the server's files.
    | pg_read_\w*file\w* | pg_stat_file | pg_ls_\w+ | pg_file_\w+ | pg_logdir_ls
    # They administer the server.
    | pg_(create|drop|copy|logical|replication|sync|log|backup|import|restore|clear|prewarm)(_\w+)?
    | pg_(start|stop)_backup | pg_switch_(wal|xlog) | pg_(wal|xlog)_replay_\w+ | pg_promote | pg_reload_conf
    | pg_rotate_logfile\w* | pg_stat_\w*reset\w* | pg_stat_force_next_flush | pg_truncate_visibility_map
    | pg_extension_config_dump | pg_stop_making_pinned_objects | pg_buffercache_evict\w* | binary_upgrade_\w+
    | brin_(de)?summarize_\w+ | gin_clean_pending_list | heap_force_(kill|freeze) | autoprewarm_\w+
    """,
    re.VERBOSE,
)


def judge(sql: str, dialect: str) -> None:
    """Raise unless `sql` is one query that only reads."""
    found = tokens(sql, dialect)
    # Trino compares names in any case, quoted or not, and its lexer takes a dotless i for an I.
    words = [word.upper().lower() for word in found] if dialect == "trino" else _postgres_words(found)
    verb = next((word for word in words if word != "("), None)
    if verb is None:
        raise TabuliteError("sql_error", "The SQL holds no statement. Send one SELECT statement.")
    if verb not in _QUERIES:
        raise read_only_error(shorten(verb.upper()))
    if ";" in words:
        raise read_only_error("A second statement")
    closing = _closing_parentheses(words)
    words += [""] * 4  # So that looking ahead, or behind the first, needs no care.
    for index, word in enumerate(words):
        if word == "with" and words[index - 1] in ("", "("):
            _judge_with(words, index, closing)
    (_judge_trino if dialect == "trino" else _judge_postgres)(words)


def _closing_parentheses(words: list[str]) -> dict[int, int]:
    """By the position of each `(`. One `)` too many would break out of those that we put around a query."""
    closing, opened = {}, []
    for index, word in enumerate(words):
        if word in ("'", '"'):
            raise TabuliteError("sql_error", f"A quote ({word}) in the SQL is never closed. Close it, or double it.")
        if word == "(":
            opened.append(index)
        elif word == ")":
            if not opened:
                raise TabuliteError("sql_error", "The SQL has a ) that closes nothing. Check its parentheses.")
            closing[opened.pop()] = index
    if opened:
        raise TabuliteError("sql_error", "The SQL has a ( that is never closed. Check its parentheses.")
    return closing


def _judge_with(words: list[str], index: int, closing: dict[int, int]) -> None:
    """Look at the first word of each step of a WITH, and of what follows them. Elsewhere `update` is only a name."""

    def after(word: str, position: int) -> int:
        while words[position] not in (word, ")", ""):
            position = closing.get(position, position) + 1
        return position + (words[position] == word)

    def require_query(position: int) -> None:
        if words[position] in _WRITES:
            raise read_only_error(words[position].upper())

    while True:
        body = after("(", after("as", index))
        if body - 1 not in closing:
            return  # A syntax error, which the server words better.
        require_query(body)
        index = closing[body - 1] + 1
        for clause, last_keyword in (("search", "set"), ("cycle", "using")):
            if words[index] == clause:
                index = after(last_keyword, index)
                while words[index - 1] == "set" and words[index - 2] in ("by", ","):  # That was a column's name.
                    index = after(last_keyword, index)
                index += 1
        if words[index] != ",":
            break
    require_query(index)


def _judge_postgres(words: list[str]) -> None:
    callers = [""]  # The word before each open parenthesis.
    is_label = False
    for index, word in enumerate(words):
        before, ahead = words[index - 1], words[index + 1 : index + 3]
        # After AS or a dot even a reserved word is a name. But `1.` is a number, and AS may itself be such a name.
        is_label = (before == "as" and not is_label) or (before == "." and not words[index - 2].isdecimal())
        if word == "(":
            callers.append(before)
        elif word == ")":
            callers.pop()
        elif word == "into" and not is_label:
            raise read_only_error("SELECT INTO")
        elif word == "for" and not is_label and callers[-1] not in ("substring", "overlay"):
            if any(ahead[: len(lock)] == lock for lock in _LOCKS):
                raise read_only_error("Locking rows with FOR UPDATE or FOR SHARE")
        # `(x).f` is another way to write `f(x)`.
        elif (before == "." or ahead[:1] == ["("]) and _ACTING.fullmatch(name := unquoted(word)):
            raise read_only_error(f"The function {shorten(name)}(), which does more than read tables,")


def _judge_trino(words: list[str]) -> None:
    for index, word in enumerate(words[:-4]):
        first, second, third = words[index + 1 : index + 4]
        if word == "table" and first == "(":
            raise read_only_error("TABLE(...), which can pass SQL to another system,")
        if word == "with" and first in ("function", "session") and second not in ("as", "("):
            raise read_only_error(f"WITH {first.upper()}")
        if unquoted(word) == "system" and first == third == "." != words[index - 1]:
            raise read_only_error("The catalog system, which shows other people's queries,")


def _postgres_words(found: list[str]) -> list[str]:
    """The tokens with bare words in lower case, and each `U&"name"` as the quoted name that it spells."""
    words: list[str] = []
    for index, token in enumerate(found):
        if token[0] != '"':
            words.append(fold_name(token))
        elif words[-2:] == ["u", "&"]:
            if fold_name("".join(found[index + 1 : index + 2])) == "uescape":
                raise read_only_error("A name with UESCAPE")
            words[-2:] = [re.sub(r"\\(\\|[0-9A-Fa-f]{4}|\+[0-9A-Fa-f]{6})", _unescaped, token)]
        else:
            words.append(token)
    return words


def _unescaped(match: re.Match[str]) -> str:
    return "\\" if match[1] == "\\" else chr(min(int(match[1], 16), sys.maxunicode))
