"""Delimited text: its encoding, separator, titles, header, rows and footer."""
