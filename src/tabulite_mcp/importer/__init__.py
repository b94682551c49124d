"""The one import pipeline: reader → columnar text table → main.sqlite, beside the profile.

It runs only in writer processes. ADBC bundles its own SQLite, and two copies that have one file open in
one process break each other's locks, so `sqlite3` and ADBC take turns there.
"""
