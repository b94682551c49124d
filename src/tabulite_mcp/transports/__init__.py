"""The server's MCP layer, over stdio or HTTP."""
