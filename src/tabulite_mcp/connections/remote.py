"""Fetching a connection's remote files. They are copied to scratch space, so no engine sees a URL or a secret."""

from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import fsspec

from tabulite_mcp.deadline import Deadline
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.security import is_glob
from tabulite_mcp.workspace import require_space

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
    """Copy the file or files into `folder`. Returns the name or glob that finds them there."""
    if require_support(url, storage) == "s3":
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
        path = url.partition("://")[2]
        root = next(parent for parent in PurePosixPath(path).parents if not is_glob(str(parent)))
        pattern = PurePosixPath(path).relative_to(root).as_posix()
        files = {key: PurePosixPath(key).relative_to(root) for key in (system.glob(path) if is_glob(path) else [path])}
    else:
        system = fsspec.filesystem("http", skip_instance_cache=True, block_size=0, headers=dict(storage))
        pattern = "data" + "".join(PurePosixPath(urlsplit(url).path).suffixes[-2:])
        files = {url: PurePosixPath(pattern)}
    for address, name in files.items():
        target = (folder / name).resolve()
        if not target.is_relative_to(folder):
            raise TabuliteError("path_not_allowed", f"The remote name '{name}' leads out of its folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with system.open(address, "rb") as source, target.open("wb") as copy:
            while block := source.read(_BLOCK):
                deadline.check()
                require_space(folder, len(block))
                copy.write(block)
    return pattern
