"""What a file really is. Banks and reporting tools give Excel's extensions to web pages, XML and plain text."""

import json
import re
from pathlib import Path

from tabulite_mcp.common import formats
from tabulite_mcp.common.errors import TabuliteError

_START_BYTES = 1 << 14
_BINARY = re.compile(r"\A(?:PK\x03|%PDF-)|[\x00-\x08\x0e-\x19]")
_FIRST_TAG = re.compile(r"(?:\s|<!--.*?-->|<\?.*?>)*+<(?:!doctype\s+)?(?:[\w.-]+:)?([\w.-]+)", re.I | re.S)
_HTML_TAG = re.compile(r"<(?:html|body|tr)[\s>]", re.I)
# Words before a table are a page's title. After a delimiter or a quote, the table is inside a cell of delimited text.
_TITLED_TABLE = re.compile(r'[^\t,;|"]*?<(?:html|table)[\s>]', re.I)
_PAGE_STARTS = ("html", "head", "meta", "style", "link", "script", "body", "div", "table")
_OTHER_TEXT = {"MIME-Version:": "a single-file web page (MHTML)", "ID;P": "a SYLK file", "TABLE\n0,1": "a DIF file"}


def real_format(named: formats.Format, file: Path) -> formats.Format:
    """The format to read `file` in, when its extension says `named`."""
    if named.name not in ("excel", "xml"):
        return named
    start = start_of(file)
    first = _FIRST_TAG.match(start)
    tag = first[1].lower() if first else ""
    if tag == "workbook" and "urn:schemas-microsoft-com:office:spreadsheet" in start:
        return formats.XML_WORKBOOK
    if named is formats.XML:
        return formats.HTML if tag == "html" else named
    if not start or _BINARY.search(start):
        return named
    if tag and (_HTML_TAG.search(start) or tag in _PAGE_STARTS):
        return formats.HTML
    if start.startswith("<?xml") or (tag and ("</" in start or "/>" in start)):
        return formats.XML
    if _TITLED_TABLE.match(start):
        return formats.HTML
    _refuse_other_text(start)
    return formats.BY_NAME["json"] if re.match(r'(\[\s*)?\{\s*"', start) else formats.DELIMITED


def start_of(file: Path) -> str:
    """A file's first characters after any white space. Only those in ASCII are sure to be right."""
    with file.open("rb") as stream:
        start = stream.read(_START_BYTES)
    return start.decode(json.detect_encoding(start), "replace").lstrip()


def _refuse_other_text(start: str) -> None:
    for signature, what in _OTHER_TEXT.items():
        if start.replace("\r\n", "\n").startswith(signature):
            message = f"The file is {what}, not a workbook. Open it in a spreadsheet, and save it as .xlsx or CSV."
            raise TabuliteError("unsupported_format", message)
