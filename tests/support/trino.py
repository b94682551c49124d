"""A Trino cluster of the test's own, on loopback: a coordinator and its workers, from conda-forge's build."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests
import trino

from tests.support import ROOT
from tests.support.servers import free_port

# The conda environment that has trino-server. `make cluster-check` installs it.
HOME = Path(os.environ.get("TRINO_HOME", ROOT / "build/trino"))
_JVM = ["-Xmx2G", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8"]
_RULES = {"catalogs": [{"user": "admin", "allow": "all"}, {"user": "reader", "allow": "read-only"}]}
_START_SECONDS = 300


@dataclass
class Trino:
    port: int
    workers: list[subprocess.Popen] = field(default_factory=list)

    engine = "trino"

    @property
    def url(self):
        """For the user `reader`, who may read the catalogs memory and hive. `admin` may do anything."""
        return f"trino://reader@127.0.0.1:{self.port}/memory/default"

    def admin(self, sql, parameters=None):
        with trino.dbapi.connect("127.0.0.1", self.port, "admin", catalog="memory", schema="default") as db:
            return db.cursor().execute(sql, parameters).fetchall()

    def running(self, marker):
        """The ids of the reader's running queries whose text has `marker`."""
        sql = (
            "SELECT query_id FROM system.runtime.queries WHERE user = 'reader' AND state NOT IN ('FINISHED', 'FAILED')"
        )
        return [query_id for (query_id,) in self.admin(f"{sql} AND strpos(query, '{marker}') > 0")]

    def kill(self, query_id):
        """Cancel one of the reader's queries, as its owner."""
        url = f"http://127.0.0.1:{self.port}/v1/query/{query_id}"
        requests.delete(url, headers={"X-Trino-User": "reader"}, timeout=30).raise_for_status()


def _write(file, *lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _start_node(folder, number, port, is_alone):
    """Node 0 is the coordinator."""
    etc, server = folder / f"node{number}/etc", HOME / "opt/trino-server"
    identity = ["node.environment=test", f"node.id=node{number}", f"plugin.dir={folder / 'plugin'}"]
    _write(etc / "node.properties", *identity, "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1")
    _write(etc / "jvm.config", *_JVM)
    settings = [f"http-server.http.port={free_port() if number else port}", f"discovery.uri=http://127.0.0.1:{port}"]
    settings += ["coordinator=false"] if number else [f"node-scheduler.include-coordinator={is_alone}".lower()]
    _write(etc / "config.properties", *settings)
    metastore = ["hive.metastore=file", f"hive.metastore.catalog.dir={(folder / 'metastore').as_uri()}"]
    _write(etc / "catalog/hive.properties", "connector.name=hive", *metastore, "hive.security=allow-all")
    _write(etc / "catalog/memory.properties", "connector.name=memory")
    if not number:
        _write(
            etc / "access-control.properties",
            "access-control.name=file",
            f"security.config-file={folder / 'rules.json'}",
        )
    command = [sys.executable, server / "bin/launcher.py", "run", "--etc-dir", etc, "--data-dir", etc.with_name("data")]
    environment = os.environ | {"PATH": f"{HOME / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    with etc.with_name("log").open("wb") as log:
        return subprocess.Popen(command, env=environment, stdout=log, stderr=log)


@contextmanager
def cluster(workers=2):
    """With no workers the coordinator does the work. TRINO_PORT names a running one on loopback to use instead."""
    if port := os.environ.get("TRINO_PORT"):
        yield Trino(int(port))
        return
    assert HOME.is_dir(), f"Trino is not in {HOME}. `make cluster-check` installs it."
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trino-")))
        _write(folder / "rules.json", json.dumps(_RULES))
        (folder / "plugin").mkdir()
        for plugin in ("hive", "memory"):
            (folder / "plugin" / plugin).symlink_to(HOME / "opt/trino-server/plugin" / plugin)
        started, nodes = Trino(free_port()), []
        for number in range(workers + 1):
            nodes.append(cleanup.enter_context(_start_node(folder, number, started.port, not workers)))
            cleanup.callback(nodes[-1].kill)
        started.workers = nodes[1:]
        _wait(started, nodes, folder)
        yield started


def _wait(started, nodes, folder):
    end = time.monotonic() + _START_SECONDS
    while time.monotonic() < end and all(node.poll() is None for node in nodes):
        with suppress(trino.exceptions.Error, trino.exceptions.HttpError):
            if started.admin("SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'") == [[len(nodes)]]:
                return
        time.sleep(1)
    logs = (log.read_text(encoding="utf-8", errors="replace")[-2000:] for log in sorted(folder.glob("node*/log")))
    raise RuntimeError("Trino did not start.\n" + "\n".join(logs))
