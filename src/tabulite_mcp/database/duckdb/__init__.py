"""DuckDB: the columnar copies, and the gate on caller SQL."""
