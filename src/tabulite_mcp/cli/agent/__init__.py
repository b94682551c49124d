"""`tabulite ask`: an MCP client, apart from the server, that shows its work."""
