"""Users' tables: from a file or a data frame to checked columns, and back to a file."""

from afterheat.core.tables.reading import as_table, read_table
from afterheat.core.tables.schema import ROW, Column, Schema, check_table, spelling_key
from afterheat.core.tables.writing import joined, write_table

__all__ = [
    "ROW",
    "Column",
    "Schema",
    "as_table",
    "check_table",
    "joined",
    "read_table",
    "spelling_key",
    "write_table",
]
