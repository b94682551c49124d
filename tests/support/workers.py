"""How workers start when a test calls Tabulite in its own process.

A new interpreter spends half a second on imports, and most tests need two workers. So on Linux, readers and writers
are forked from a process that has done those imports. Each is still a new process that shares no state with another.
Servers and commands that a test starts as processes are not affected: they start their workers as in production.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import weakref
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tabulite_mcp.common import limits
from tabulite_mcp.common.config import Config
from tabulite_mcp.tools.runtime import pool
from tabulite_mcp.tools.runtime.process import Worker
from tests.support import fork_server

# Modules copy a limit when they are imported, so the limits are changed before anything else is imported.
_WITH_LIMITS = """
import runpy
from tabulite_mcp.common import limits
vars(limits).update({changed!r})
runpy.run_module("tabulite_mcp.worker", run_name="__main__")
"""
_changed_limits = {}  # By workspace folder.


def change_limits(workspace, changed):
    """Give the workers of a workspace other values for constants of `tabulite_mcp.common.limits`."""
    assert changed.keys() <= vars(limits).keys(), "No such limit."
    _changed_limits[workspace.resolve()] = changed


class ForkedProcess:
    """The part of `subprocess.Popen` that the pool uses, for a process that is not our own child."""

    def __init__(self, pid, stdin, stdout):
        self.pid, self.stdin, self.stdout = pid, stdin, stdout
        self._handle = os.pidfd_open(pid)  # Unlike the number, this can never come to mean another process.
        weakref.finalize(self, os.close, self._handle).atexit = False

    def _ends_within(self, seconds):
        watch = select.poll()
        watch.register(self._handle, select.POLLIN)
        return bool(watch.poll(None if seconds is None else seconds * 1000))

    def poll(self):
        """None while it runs, and then 0. Only its parent can learn its real exit status."""
        return 0 if self._ends_within(0) else None

    def wait(self, timeout=None):
        if not self._ends_within(timeout):
            raise subprocess.TimeoutExpired("worker", timeout)

    def kill(self):
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._handle, signal.SIGKILL)


class ForkServer:
    """Our end of one `fork_server.py` process."""

    def __init__(self, role):
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen([sys.executable, "-P", fork_server.__file__, role], stdin=theirs)

    def fork(self):
        request = json.dumps({"folder": str(Path.cwd()), "environment": dict(os.environ)}).encode()
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        with self._lock:
            socket.send_fds(self._channel, [request], [their_input, their_output, 2])
            pid = self._channel.recv(32)
        os.close(their_input)
        os.close(their_output)
        assert pid, "The fork server has ended. Its traceback is in the first test's captured stderr."
        return ForkedProcess(int(pid), os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb"))

    def close(self):
        self._channel.close()
        self._process.wait()


class QuickWorker(Worker):
    """A worker that is forked, unless its test depends on how a process starts."""

    fork_servers = None  # By role.
    may_fork = True  # False during a test with the `fresh_workers` marker.

    def __init__(self, role, config):
        self._config = config
        super().__init__(role, config)

    def start_process(self, role):
        if changed := _changed_limits.get(self._config.workspace_dir):
            command = [sys.executable, "-P", "-c", _WITH_LIMITS.format(changed=changed), role]
            return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # The memory cap is worked out from what the process holds at its start.
        has_usual_memory = self._config.memory_limit == Config.memory_limit
        if self.may_fork and has_usual_memory and role in self.fork_servers:
            return self.fork_servers[role].fork()
        return super().start_process(role)


def _can_fork():
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):  # Not Linux, or older than 5.3.
        return False
    return True


@contextmanager
def quick_workers():
    """Make every pool in this process use `QuickWorker`."""
    servers = {role: ForkServer(role) for role in fork_server.PRELOADED} if _can_fork() else {}
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(QuickWorker, "fork_servers", servers)
            patch.setattr(pool, "Worker", QuickWorker)
            yield
    finally:
        for server in servers.values():
            server.close()
