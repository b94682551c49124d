"""Read-only access to the two engines. Caller SQL reaches them only through this package."""
