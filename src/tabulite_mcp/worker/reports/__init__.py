"""export_report: several queries in one workbook or page, with how each figure was made."""
