"""Parses a query once, and works out what each name and expression in it refers to.

`syntax` parses, `binding` resolves names to columns, `tracing` follows expressions back to the stored columns, and
`kinds` infers their types. The query checks and the offload to DuckDB both work from the result.
"""
