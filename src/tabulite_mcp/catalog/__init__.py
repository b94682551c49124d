"""What the workspace knows about its tables: the manifest in main.sqlite, and catalog.sqlite."""
