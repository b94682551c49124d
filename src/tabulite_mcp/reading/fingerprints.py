"""Recognising our own CSV and TSV exports, wherever they have been copied.

The text of a file cannot tell whether `'+47` is an escaped `+47` or the value itself. So the exporter leaves a
fingerprint, `fingerprints/SIZE/SHA256.TIME` in the workspace, which says how the file was written. Fingerprints are
not kept in the catalog: they change how a file is read, and losing the catalog must never change an answer.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tabulite_mcp.common.workspace import file_sha256


@dataclass(frozen=True)
class Export:
    """How one of our exports was written."""

    delimiter: str
    is_escaped: bool


class Fingerprints:
    def __init__(self, workspace_dir: Path) -> None:
        self._root = workspace_dir / "fingerprints"

    def add(self, file: Path, export: Export) -> None:
        folder = self._folder(file)
        folder.mkdir(parents=True, exist_ok=True)
        name = f"{file_sha256(file)}.{file.stat().st_mtime_ns}"
        (folder / name).write_text(json.dumps(asdict(export)), encoding="utf-8")

    def find(self, file: Path) -> Export | None:
        """How we wrote `file`. None if it is not ours, has been edited, or could be either of two different exports."""
        folder = self._folder(file)
        if not folder.is_dir():  # So only a file with the size of an export is hashed.
            return None
        by_time: dict[str, Export] = {}
        for fingerprint in folder.glob(f"{file_sha256(file)}.*"):
            with suppress(OSError, ValueError, TypeError):  # A damaged fingerprint is as good as none.
                by_time[fingerprint.suffix] = Export(**json.loads(fingerprint.read_bytes()))
        if len(set(by_time.values())) == 1:
            return next(iter(by_time.values()))
        # `=1` escaped and `'=1` written exactly are the same bytes. Only the time of writing tells them apart.
        return by_time.get(f".{file.stat().st_mtime_ns}")

    def _folder(self, file: Path) -> Path:
        return self._root / str(file.stat().st_size)
