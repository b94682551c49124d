"""One reader for each family of formats besides delimited text. `reading.opening` loads them when needed."""
