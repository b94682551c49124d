"""The parts of an .xlsx or .xlsb file, which is a zip archive whose members link to one another."""

import posixpath
import zipfile
from contextlib import ExitStack
from typing import IO
from xml.etree import ElementTree

OTHER_SHEETS = ("/chartsheet", "/dialogsheet", "Macrosheet")  # The kinds of link to sheets that hold no table.


class Package:
    """Parts are found in any case and with either slash, as Excel finds them."""

    def __init__(self, archive: zipfile.ZipFile, cleanup: ExitStack) -> None:
        self._archive, self._cleanup = archive, cleanup
        self.members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def open(self, part: str) -> IO[bytes]:
        """`cleanup` closes it, if its reader stops halfway."""
        return self._cleanup.enter_context(self._archive.open(self.members[part]))

    def read(self, part: str) -> bytes:
        """Empty if there is no such part."""
        return self._archive.read(self.members[part]) if part in self.members else b""

    def xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(part) or b"<none/>")

    def links(self, part: str, kind: str | tuple[str, ...] = "") -> dict[str, str]:
        """The parts that `part` links to, by the link's id. `kind` is how the link's type must end."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self.xml(f"{folder}/_rels/{name}.rels"):
            if link.get("Type", "").endswith(kind):
                target = link.get("Target", "").lower()
                path = target.lstrip("/") if target.startswith(("/", "xl/")) else f"{folder}/{target}"
                found[link.get("Id", "")] = posixpath.normpath(path)
        return found
