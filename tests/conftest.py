import compileall
import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tabulite_mcp import Tabulite
from tests.support import ROOT
from tests.support.workers import QuickWorker, change_limits, quick_workers

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    # Where PYTHONDONTWRITEBYTECODE is set, every process that a test starts would compile the package anew.
    if not hasattr(config, "workerinput"):  # Once, and not again in each process of pytest-xdist.
        compileall.compile_dir(ROOT / "src", quiet=2)


def pytest_collection_finish():
    gc.freeze()  # All that was imported stays to the end, so the garbage collector need not go through it again.


@pytest.hookimpl(tryfirst=True)  # Before the test's fixtures, which may start workers.
def pytest_runtest_setup(item):
    QuickWorker.may_fork = item.get_closest_marker("fresh_workers") is None


class Project:
    """A source folder, a workspace, and the real Python API over them."""

    def __init__(self, root, limits=None, **settings):
        self.source, self.workspace = root / "source", root / "workspace"
        self.source.mkdir(parents=True, exist_ok=True)
        change_limits(self.workspace, limits or {})
        self.environment = {f"TABULITE_{name.upper()}": str(value) for name, value in settings.items()}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.environment.items():
                patch.setenv(name, value)
            self.api = Tabulite(self.source, self.workspace)

    def write(self, name, content):
        file = self.source / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def load(self, name, content, **options):
        """Write a file and import it."""
        self.write(name, content)
        return self.api.import_source(name, **options)

    def rows(self, sql, **options):
        return self.api.query_sql(sql, **options)["rows"]


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("TABULITE_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def _quick_workers():
    with quick_workers():
        yield


def _projects(tmp_path_factory):
    made = []

    def make(root=None, **settings):
        made.append(Project(root or tmp_path_factory.mktemp("project"), **settings))
        return made[-1]

    yield make
    for project in made:
        project.api.close()


@pytest.fixture
def make_project(tmp_path_factory):
    """Makes projects with given settings, such as `max_rows=5`. Two may share a `root`.

    `limits={"MAX_ROW_BYTES": 1 << 20}` changes constants of `tabulite_mcp.common.limits` in the project's workers.
    """
    yield from _projects(tmp_path_factory)


@pytest.fixture(scope="module")
def make_shared_project(tmp_path_factory):
    """The same, for a whole module, so that its tests share their imported tables and warm workers."""
    yield from _projects(tmp_path_factory)


@pytest.fixture
def project(make_project):
    return make_project()
