"""The `tabulite-mcp` command."""

import argparse
import os
import signal
import sys
from contextlib import closing, suppress

from tabulite_mcp.common.config import load_config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.version import VERSION
from tabulite_mcp.tools.runtime.calls import Runtime


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tabulite-mcp", description="Serve Tabulite to an MCP client.")
    parser.add_argument("--stdio", action="store_true", help="speak on standard input and output, not HTTP")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (default: %(default)s)")
    parser.add_argument("--source", metavar="DIR", help="folder of data files; never written")
    parser.add_argument("--workspace", metavar="DIR", help="folder for the databases and exports")
    parser.add_argument("--queries", metavar="FILE", help="TOML file of saved queries")
    parser.add_argument("--version", action="version", version=VERSION)
    return parser


def main() -> None:
    if os.getpid() == 1:  # A container's first process gets only the signals that it handles.
        # Not sys.exit, which would wait for the thread that reads standard input.
        signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    try:
        _serve(_parser().parse_args())
    except TabuliteError as error:
        sys.exit(f"tabulite-mcp: {error}")


def _serve(flags: argparse.Namespace) -> None:
    config = load_config(flags.source, flags.workspace, queries=flags.queries)
    print(f"Tabulite reads {config.source_dir} and writes to {config.workspace_dir}", file=sys.stderr)
    with closing(Runtime(config)) as runtime, suppress(KeyboardInterrupt):
        runtime.readers.warm()  # It starts while the SDK, which takes a second, is imported.
        import anyio

        from tabulite_mcp.tools.saved import load_offering
        from tabulite_mcp.transports.protocol import build_server, serve_stdio

        server = build_server(runtime, load_offering(runtime), has_one_client=flags.stdio)
        runtime.writers.warm()
        if flags.stdio:
            anyio.run(serve_stdio, server)
        else:
            from tabulite_mcp.transports.http import serve_http

            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Uvicorn passes it on when it has stopped.
            serve_http(server, flags.host, flags.port, config.allowed_hosts)


if __name__ == "__main__":
    main()
