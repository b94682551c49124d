"""A worker's main loop: read a request, answer it, and exit as soon as the parent process is gone."""

import faulthandler
import gc
import json
import os
import pickle
import queue
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.unfinished import UNFINISHED
from tabulite_mcp.specs.requests import Envelope, RebuildFirst
from tabulite_mcp.worker.failures import reply_to_failure
from tabulite_mcp.worker.roles import ROLES

_PROGRESS_INTERVAL = 0.2
_ORPHAN_GRACE = 4.0  # Seconds past its deadline at which a worker ends itself, in case no parent is left to kill it.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Send stdout to stderr, so that what a library prints is not mistaken for a reply.
    # Not sys.stdin, whose lock a blocked thread would hold through shutdown.
    incoming = os.fdopen(os.dup(0), "rb")
    # On Windows, a library that examines standard input as it loads would wait behind that thread's read.
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    config: Config = pickle.load(incoming)
    envelopes: queue.SimpleQueue[Envelope | None] = queue.SimpleQueue()
    idle = threading.Event()
    reported, step = 0.0, ""

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):  # The parent has gone, perhaps in mid-request.
            while True:
                envelopes.put(pickle.load(incoming))
        envelopes.put(None)
        if not idle.is_set():
            abandon()

    def abandon() -> None:
        try:
            if queries := UNFINISHED.queries:
                from tabulite_mcp.database.servers import stop_queries

                stop_queries(queries, config.connections)
        finally:
            os._exit(1)

    def send(message: dict[str, Any]) -> None:
        try:
            replies.write(json.dumps(message).encode() + b"\n")
            replies.flush()
        except OSError as error:  # Windows calls a closed pipe an invalid argument.
            raise BrokenPipeError from error

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal reported, step
        # Throttle reports, but always send the first of a new step, which may be its only one. Without a total, the
        # message is a running count, so a change in it does not mean a new step.
        if time.monotonic() - reported > _PROGRESS_INTERVAL or (total and message != step):
            reported, step = time.monotonic(), message
            send({"progress": [done, total, message]})

    UNFINISHED.tell = lambda queries: send({"unfinished": queries})
    idle.set()
    threading.Thread(target=listen, daemon=True).start()
    with ExitStack() as cleanup, Path(os.devnull).open("wb") as nowhere:
        gc.disable()  # Imports make no garbage, so collecting during them only costs time.
        handle = ROLES[sys.argv[1]](config, report, cleanup)
        gc.freeze()
        gc.enable()
        send({"ready": True})
        while envelope := envelopes.get():
            idle.clear()
            if not envelopes.empty():  # Requests come one at a time, so this is the None that means the parent is gone.
                break
            send({"begun": True})
            reported = 0.0
            if envelope.seconds:
                # A runaway regular expression blocks every Python thread, but not faulthandler's, which runs in C.
                faulthandler.dump_traceback_later(envelope.seconds + _ORPHAN_GRACE, exit=True, file=nowhere)
            try:
                answer = handle(envelope)
                reply = {"rebuild": answer.tables} if isinstance(answer, RebuildFirst) else {"result": answer}
            except Exception as error:
                reply = reply_to_failure(error, config)
            faulthandler.cancel_dump_traceback_later()
            idle.set()
            send(reply)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
    os._exit(0)  # Without waiting for the engines' threads.
