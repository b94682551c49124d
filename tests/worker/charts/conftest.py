import shutil

import pytest

from tabulite_mcp.server import build_server
from tabulite_mcp.tools.offering import BUILT_IN
from tests.support import SAMPLES
from tests.support.charts import Charts
from tests.support.servers import connect


@pytest.fixture(scope="module")
def charts(make_shared_project):
    project = make_shared_project()
    shutil.copy(SAMPLES / "sales.csv", project.source)
    project.api.import_source("sales.csv")
    project.load("days.csv", "day,n\n28/02/2025,1\n01/03/2025,2\n13/01/2025,3\n")
    with connect(build_server(project.api._runtime, BUILT_IN)) as client:
        yield Charts(project, client)
