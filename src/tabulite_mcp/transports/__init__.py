"""How MCP requests arrive, over stdio or HTTP, and how each is run and answered."""
