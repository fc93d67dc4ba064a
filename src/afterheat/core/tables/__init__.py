"""Users' tables: from a file or a data frame to checked columns, and back to a file."""

from afterheat.core.tables.checking import check_table
from afterheat.core.tables.reading import SHEET, ColumnMap, as_table, header_map, read_table
from afterheat.core.tables.schema import ROW, Column, Schema, spelling_key
from afterheat.core.tables.writing import joined, write_table

__all__ = [
    "ROW",
    "SHEET",
    "Column",
    "ColumnMap",
    "Schema",
    "as_table",
    "check_table",
    "header_map",
    "joined",
    "read_table",
    "spelling_key",
    "write_table",
]
