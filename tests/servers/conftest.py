import pytest

from tests.support.postgres import postgres as start_postgres
from tests.support.trino import cluster


@pytest.fixture(scope="session")
def postgres():
    """Tests share it, so each module gives its tables names of their own."""
    with start_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def trino():
    with cluster() as started:
        yield started


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("postgres", "trino")]
)
def server(request):
    """Each kind of server in turn. Both have `admin(sql)`."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def remote(server, make_shared_project):
    """A project in which `server` is the connection `db`."""
    return make_shared_project(connections=f"db={server.url}")
