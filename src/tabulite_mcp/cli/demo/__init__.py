"""`tabulite demo`: a seeded dataset, and a few questions answered about it."""
