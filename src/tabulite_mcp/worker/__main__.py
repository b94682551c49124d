"""A worker's life: read a request, answer it, and exit as soon as the parent is gone."""

import faulthandler
import gc
import json
import os
import queue
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.worker.failures import reply_to_failure
from tabulite_mcp.worker.roles import ROLES

_PROGRESS_INTERVAL = 0.2
_ORPHAN_GRACE = 4.0


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not pass for a reply.
    # Not sys.stdin, whose lock a blocked thread would hold through shutdown.
    incoming = os.fdopen(os.dup(0), "rb")
    # On Windows, a library that examines standard input as it loads would wait behind that thread's read.
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    config = Config.from_json(json.loads(incoming.readline()))
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    idle = threading.Event()
    reported, step = 0.0, ""

    def listen() -> None:
        for line in incoming:
            requests.put(line)
        requests.put(b"")
        if not idle.is_set():
            os._exit(1)

    def send(message: dict[str, Any]) -> None:
        try:
            replies.write(json.dumps(message).encode() + b"\n")
            replies.flush()
        except OSError as error:  # Windows calls a closed pipe an invalid argument.
            raise BrokenPipeError from error

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal reported, step
        # A step may report only once. Work with no total has one step, whose message is its count.
        if time.monotonic() - reported > _PROGRESS_INTERVAL or (total and message != step):
            reported, step = time.monotonic(), message
            send({"progress": [done, total, message]})

    idle.set()
    threading.Thread(target=listen, daemon=True).start()
    with ExitStack() as cleanup, Path(os.devnull).open("wb") as nowhere:
        gc.disable()  # Imports make much that lasts and no garbage.
        handle = ROLES[sys.argv[1]](config, report, cleanup)
        gc.freeze()
        gc.enable()
        send({"ready": True})
        while line := requests.get():
            idle.clear()
            if not requests.empty():  # The parent sends one request at a time, so this is its end.
                break
            request, reported = json.loads(line), 0.0
            if request["seconds"]:
                # A runaway regular expression freezes every Python thread. This watchdog is not one.
                faulthandler.dump_traceback_later(request["seconds"] + _ORPHAN_GRACE, exit=True, file=nowhere)
            try:
                reply = {"result": handle(request)}
            except Exception as error:
                reply = reply_to_failure(error, config)
            faulthandler.cancel_dump_traceback_later()
            idle.set()
            send(reply)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
    os._exit(0)  # The engines' threads need no goodbye.
