"""Building the wheel."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.job import ROOT, run


def build_wheel(folder: Path) -> Path:
    """From a copy of the sources, since setuptools would pack what its earlier builds left in the checkout."""
    with TemporaryDirectory(prefix="tabulite-wheel-") as copy:
        shutil.copytree(ROOT / "src", Path(copy, "src"), ignore=shutil.ignore_patterns("*.egg-info", "__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, copy)
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, copy)
    (wheel,) = folder.glob("*.whl")
    return wheel
