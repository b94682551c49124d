"""Fixed limits. Input past one is refused with `limit_exceeded`."""

MAX_COLUMNS = 2000  # SQLite's own ceiling.
MAX_ROW_BYTES = 32 * 1024 * 1024
MAX_JSON_DEPTH = 100
MAX_EXPANSION_RATIO = 500
FREE_EXPANSION_BYTES = 256 << 20  # A file that unpacks to no more than this may have any ratio.
MAX_EXPANDED_BYTES = 200 << 30
MAX_WORKBOOK_BYTES = 4 << 30  # Unpacked.
MAX_SHEET_CELLS = 50_000_000
MAX_NAME_CHARS = 1000
MAX_PATH_CHARS = 4096
MAX_SQL_CHARS = 500_000  # Room to name every column of the widest table several times.
MAX_FOOTER_ROWS = 10_000
MAX_TOP_VALUES = 200
MAX_STEPS = 50
MAX_RULES = 500
MAX_SHEET_ROWS = 1_048_576  # This and the next two are Excel's own limits.
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL_CHARS = 32_767
MAX_CHART_POINTS = 5000
MAX_CHART_COLUMNS = 50
MAX_CHART_LABELS = 120
MAX_CHART_PERIODS = 400  # Dates along an axis. More are allowed than labels, since not all need be printed.
MAX_CHART_COLORS = 8  # As many as the palette has.
MAX_BINNED_ROWS = 10_000_000
MAX_NOTE_CHARS = 500
MAX_FIND_SECONDS = 20
