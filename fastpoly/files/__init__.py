"""Users' tables: one reader and one writer for every command."""

from fastpoly.files._column import Column
from fastpoly.files._read import read_table
from fastpoly.files._table import Table
from fastpoly.files._write import write_table

__all__ = ["Column", "Table", "read_table", "write_table"]
