"""Regenerate the README's demo output and its chart: `make readme`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulite_mcp import Tabulite
from tabulite_mcp.cli.demo.dataset import write_dataset

ROOT = Path(__file__).resolve().parent.parent
_BLOCK = re.compile(r"(?<=```text\n\$ make demo\n)[^`]*")
_CHART = """
SELECT strftime('%Y-%m', TRY_DATE(i.issued_on)) AS month, p.name AS plan, COUNT(*) AS invoices
FROM invoices i JOIN subscriptions s USING (subscription_id) JOIN plans p USING (plan_id) GROUP BY 1, 2
"""


def with_demo(readme: str, printed: str) -> str:
    return _BLOCK.sub(lambda _: printed, readme, count=1)


def main() -> None:
    readme, command = ROOT / "README.md", [Path(sys.executable).with_name("tabulite"), "demo"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    readme.write_text(with_demo(readme.read_text(encoding="utf-8"), printed), encoding="utf-8")
    with TemporaryDirectory() as scratch:
        source, workspace = Path(scratch, "source"), Path(scratch, "workspace")
        write_dataset(source)
        with Tabulite(source, workspace) as data:
            for file in source.iterdir():
                data.import_source(file.name)
            chart = data.plot_query(_CHART, title="Invoices per month, by plan")
        shutil.copyfile(workspace / chart["relative_path"], ROOT / "docs" / "chart.png")


if __name__ == "__main__":
    main()
