"""A process that imports a worker's libraries once, and then forks a worker on each request.

Run as `python fork_server.py ROLE`, with a socket as standard input. `tests/support/workers.py` is the other end.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
from contextlib import suppress

# A module that is missing here only costs time: the worker imports it itself.
PRELOADED = {
    # Nothing that imports sqlite3, because a reader must name SQLite's temporary folder first.
    "reader": [
        "duckdb",
        "sqlglot.dialects.duckdb",
        "sqlglot.dialects.sqlite",
        "sqlglot.optimizer",
        "filelock",
        "tabulite_mcp.casting",
        "tabulite_mcp.reading.opening",
        "tabulite_mcp.worker.roles",
    ],
    "writer": ["tabulite_mcp.importer.pipeline", "tabulite_mcp.importer.upkeep", "tabulite_mcp.worker.roles"],
}


def preload(role):
    if role == "reader":
        os.environ["DUCKDB_JE_MALLOC_CONF"] = "retain:false"  # As `start_reader` does before it imports DuckDB.
    gc.disable()
    for name in PRELOADED[role]:
        importlib.import_module(name)
    gc.freeze()
    assert role != "reader" or "sqlite3" not in sys.modules
    assert len(os.listdir("/proc/self/task")) == 1, "A process with threads cannot be forked safely."  # noqa: PTH208


def become_worker(request, streams):
    """Take on the streams, folder and environment that a child of the test's process would have had."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    runpy.run_module("tabulite_mcp.worker", run_name="__main__")  # It finds its role in sys.argv, and never returns.


def collect_ended_workers(*_):
    """Waiting for them removes their zombies, and makes `time make test` count their CPU time."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def main():
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # We end when the socket is closed.
    signal.signal(signal.SIGCHLD, collect_ended_workers)
    preload(sys.argv[1])
    with socket.socket(fileno=os.dup(0)) as channel:
        while True:
            request, streams, _, _ = socket.recv_fds(channel, 1 << 20, 3)
            if not request:
                collect_ended_workers()
                os._exit(0)
            if not (pid := os.fork()):
                break
            for stream in streams:
                os.close(stream)
            channel.send(str(pid).encode())
    become_worker(json.loads(request), streams)


if __name__ == "__main__":
    main()
