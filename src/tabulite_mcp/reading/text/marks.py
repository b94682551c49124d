"""The characters that give delimited text its structure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'  # Empty when quotes are ordinary characters.
    escape: str = ""  # Empty when a quote inside quotes is doubled.
    spaced: bool = False  # Whether the spaces after a delimiter belong to the delimiter.
