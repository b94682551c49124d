"""SQLite: the record of the data, the guard on caller SQL, and the functions that we add."""
