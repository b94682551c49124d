"""The one path that caller SQL takes, and the reads built on it."""
