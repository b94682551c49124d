"""`tabulite ask`: a small MCP client that answers a question and shows each tool call that it makes."""
