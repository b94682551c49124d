"""Data outside the workspace that a query reads in place: files, databases, and remote copies of files."""
