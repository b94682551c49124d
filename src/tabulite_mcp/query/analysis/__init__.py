"""Understanding a query: parsed once, with each name traced to what it means.

The query checks and the offload to DuckDB both work from this.
"""
