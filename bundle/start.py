"""The bundle's entry point."""

from tabulite_mcp.server import main

main()
