"""The one path of caller SQL: judge it, analyse it, run it, and check the answer."""
