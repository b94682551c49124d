"""What a locked server's errors may show of this machine."""

import os
import re
from pathlib import PureWindowsPath

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.security import printable

# How an absolute path starts: a drive, a network share or a slash.
_ROOT = r"(?:[A-Za-z]:[/\\]|\\\\|/)"
# The folders of an absolute path in a message, from its first to its last slash. After a quote they may hold spaces;
# otherwise the path must follow white space, "(" or "=", or start the message.
_FOLDERS = re.compile(rf"""(?<=['"]){_ROOT}[^'"\n]+[/\\]|(?<![^\s(=]){_ROOT}[^\s'"]+[/\\]""")


def without_absolute_paths(error: TabuliteError, config: Config) -> TabuliteError:
    """The error for a locked server's caller: `/home/ann/data/a.csv` becomes `…/data/a.csv` or `…/a.csv`.

    Engines and the system put paths into their own messages, so the finished text is searched.
    """
    known = [config.source.shown(), config.source_dir, config.workspace_dir, config.queries and config.queries.parent]
    known += [folder.path for folder in config.further_sources]
    message = error.message
    for folder in sorted((printable(str(each)) for each in known if each), key=len, reverse=True):
        if name := PureWindowsPath(folder).name:
            message = f"…/{name}".join(re.split(rf"(?<![\w…]){re.escape(folder)}(?!\w)", message))

    def hide_folders(match: re.Match[str]) -> str:
        # A value such as '/api/v1/orders' only looks like one of this machine's paths.
        is_path = not match[0].startswith("/") or os.path.lexists("/" + match[0].split("/")[1])
        return "…/" if is_path else match[0]

    return TabuliteError(error.code, _FOLDERS.sub(hide_folders, message))
