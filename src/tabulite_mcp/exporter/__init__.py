"""Writing a query's result to a file. Queries and transforms are both exported through `export.export_query`."""
