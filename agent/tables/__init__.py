"""Parse CSV, TSV and Excel files into a header and rows of text."""

from agent.tables.reader import TABLE_SUFFIXES, read_sheets
from agent.tables.sheet import Sheet

__all__ = ["TABLE_SUFFIXES", "Sheet", "read_sheets"]
