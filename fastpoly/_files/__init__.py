"""Users' tables: one reader and one writer for every command."""

from fastpoly._files._column import Column
from fastpoly._files._read import read_table
from fastpoly._files._table import Table
from fastpoly._files._write import write_table

__all__ = ["Column", "Table", "read_table", "write_table"]
