"""Runs the SQL that callers send. Every such query goes through `execute.execute`."""
