"""Connections to SQLite and DuckDB, the guards that keep callers' SQL read-only, and our writes to main.sqlite."""
