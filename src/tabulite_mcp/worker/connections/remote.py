"""Fetching a connection's remote files. They are copied to scratch space, so no engine sees a URL or a secret."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import fsspec

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.globs import is_glob
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.worker.connections.failures import fetch_error
from tabulite_mcp.worker.connections.s3_listing import Listing

_PACKAGES = {"s3": "s3fs", "https": "aiohttp", "http": "aiohttp"}
_STORAGE_KEYS = {"s3": ("key", "secret", "token", "endpoint_url", "region", "anon")}
_BLOCK = 4 << 20


def require_support(url: str, storage: dict[str, Any]) -> str:
    scheme = urlsplit(url).scheme
    if scheme not in _PACKAGES:
        raise TabuliteError("path_not_allowed", "A remote path starts with s3:// or https://.")
    if not find_spec(_PACKAGES[scheme]):
        raise TabuliteError("invalid_setting", 'Remote paths need the remote extra: pip install ".[remote]".')
    known = _STORAGE_KEYS.get(scheme, ("authorization",))
    if unknown := [key for key in storage if key not in known]:
        raise TabuliteError("invalid_setting", f"storage has no key '{unknown[0]}'. It takes: {', '.join(known)}.")
    return scheme


def fetch(url: str, storage: dict[str, Any], folder: Path, deadline: Deadline) -> str:
    """Copy the file or files into the empty `folder`. Returns the name or glob that finds them there."""
    is_s3 = require_support(url, storage) == "s3"
    with _explaining_failures(url):
        if is_s3:
            system = _s3_system(storage)
            files = Listing(system, url.partition("://")[2], deadline).files()
        else:
            system = fsspec.filesystem("http", skip_instance_cache=True, block_size=0, headers=dict(storage))
            files = {url: "data" + "".join(PurePosixPath(urlsplit(url).path).suffixes[-2:])}
    if not files:
        if is_glob(url):
            raise TabuliteError("source_not_found", f"No file matches {url}. Check the connection's path.")
        raise fetch_error(url, FileNotFoundError())
    for address, name in files.items():
        target = (folder / name).resolve()
        if not target.is_relative_to(folder):
            raise TabuliteError("path_not_allowed", f"The remote name '{name}' leads out of its folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as copy, closing(_blocks(system, address, url)) as blocks:
            for block in blocks:
                deadline.check()
                require_space(folder, len(block))
                copy.write(block)
    # A glob or a folder is read as a glob even if it has one file, so that it always has the column source_file.
    return name if not is_s3 or (not is_glob(url) and "/" not in name) else "**/*"


def _s3_system(storage: dict[str, Any]) -> Any:
    options = dict(storage)
    region = {"region_name": options.pop("region", "us-east-1")}
    # Only the credentials that the file names are used. Without any, the request is anonymous.
    options = {
        "anon": "key" not in options,
        "client_kwargs": region,
        "config_kwargs": {"retries": {"max_attempts": 1}},
    } | options
    system = fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False, **options)
    system.retries = 1
    return system


def _blocks(system: Any, address: str, url: str) -> Generator[bytes]:
    with _explaining_failures(url), system.open(address, "rb") as source:
        while block := source.read(_BLOCK):
            yield block


@contextmanager
def _explaining_failures(url: str) -> Iterator[None]:
    try:
        yield
    except (TabuliteError, MemoryError):
        raise
    except Exception as error:
        raise fetch_error(url, error) from None
