"""The two engines, which caller SQL reaches only through this package, and our own writes to main.sqlite."""
