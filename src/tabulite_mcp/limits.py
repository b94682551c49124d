"""Fixed limits. Input past one is refused with `limit_exceeded`."""

MAX_COLUMNS = 2000  # SQLite's own ceiling.
MAX_ROW_BYTES = 32 * 1024 * 1024
MAX_NAME_CHARS = 1000
MAX_SQL_CHARS = 100_000
MAX_FOOTER_ROWS = 10_000
MAX_TOP_VALUES = 200
MAX_STEPS = 50
MAX_RULES = 500
MAX_SHEET_ROWS = 1_048_576  # Excel's own, as are the next two.
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL_CHARS = 32_767
