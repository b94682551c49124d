"""Stateless streamable HTTP, with Host and Origin checked on every route."""

from collections.abc import Sequence
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tabulite_mcp.common.version import VERSION


def build_app(server: Server[Any], host: str, allowed_hosts: Sequence[str] = ()) -> ASGIApp:
    # Only these names are accepted in Host and Origin. Binding to 0.0.0.0, as a container must, adds none.
    names = {"127.0.0.1", "localhost", "[::1]", *allowed_hosts}
    if host not in ("0.0.0.0", "::", ""):
        names.add(f"[{host}]" if ":" in host else host)
    hosts = [name + port for name in sorted(names) for port in ("", ":*")]
    security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{name}" for name in hosts])
    guard = TransportSecurityMiddleware(security)

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "version": VERSION})

    app = server.streamable_http_app(
        stateless_http=True, transport_security=security, custom_starlette_routes=[Route("/health", health)]
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK guards only its own route.
        refusal = await guard.validate_request(Request(scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guarded


def serve_http(server: Server[Any], host: str, port: int, allowed_hosts: Sequence[str] = ()) -> None:
    uvicorn.run(
        build_app(server, host, allowed_hosts),
        host=host,
        port=port,
        access_log=False,
        timeout_graceful_shutdown=2,
        ws="none",
    )
