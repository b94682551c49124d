"""A PostgreSQL server of the test's own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support.servers import free_port

PASSWORD = "s3cr@t/word"


@dataclass(frozen=True)
class Postgres:
    port: int
    folder: Path

    engine = "postgresql"

    @property
    def url(self):
        """For the role `reader`, which may read every table that `admin` makes in the schema public."""
        return f"postgresql://reader:s3cr%40t%2Fword@127.0.0.1:{self.port}/postgres"

    @property
    def admin_url(self):
        return self.url_for("postgres")

    def url_for(self, role):
        """Only `reader` needs a password."""
        return f"postgresql://{role}@127.0.0.1:{self.port}/postgres"

    def admin(self, sql, parameters=None):
        with psycopg.connect(self.admin_url, autocommit=True) as db:
            cursor = db.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else None

    def use_tls(self):
        """Restart with a new certificate for 127.0.0.1, and return its file."""
        files = certificate(self.folder / "data")
        if os.geteuid() == 0:
            for file in files:
                shutil.chown(file, "postgres")
        self.admin("ALTER SYSTEM SET ssl = on")
        self.stop()
        self.start()
        return files[0]

    def running(self, marker):
        """The ids of the reader's running queries whose text has `marker`."""
        sql = "SELECT pid FROM pg_stat_activity WHERE usename = 'reader' AND state = 'active' AND strpos(query, %s) > 0"
        return [pid for (pid,) in self.admin(sql, [marker])]

    def kill(self, pid):
        self.admin("SELECT pg_terminate_backend(%s)", [pid])

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        _run("pg_ctl", "-D", self.folder / "data", "-l", self.folder / "log", "-w", "-o", options, "start")

    def stop(self):
        if (self.folder / "data/postmaster.pid").exists():
            _run("pg_ctl", "-D", self.folder / "data", "-w", "-m", "immediate", "stop")


def certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    files = folder / "server.crt", folder / "server.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    return files


def _run(program, *arguments):
    found = shutil.which(program) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"), default=None)
    assert found, f"{program} was not found. Install PostgreSQL's server, which on Debian is the package postgresql."
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    subprocess.run([found, *arguments], user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        server = Postgres(free_port(), Path(name))
        if os.geteuid() == 0:
            shutil.chown(name, "postgres")
        _run(
            "initdb",
            "-D",
            server.folder / "data",
            "-A",
            "trust",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        rules = "host all reader 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (server.folder / "data/pg_hba.conf").write_text(rules, encoding="utf-8")
        server.start()
        try:
            server.admin(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
            server.admin("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO reader")
            yield server
        finally:
            server.stop()
