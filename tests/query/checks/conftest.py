import pytest

from tests.support.shop import MESSY


@pytest.fixture(scope="module")
def messy(make_shared_project):
    project = make_shared_project()
    for name, text in MESSY.items():
        project.load(f"{name}.csv", text)
    return project
