"""SQLite, which holds the primary copy of the data: connections, the guard on callers' SQL, and added functions."""
