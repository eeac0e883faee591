"""The files that a table's cells name."""

import os
import unicodedata
from pathlib import Path

from emberwatch.core.errors import DataError
from emberwatch.data.columns import PATH
from emberwatch.data.tables import Row


def resolve_path(folder: Path, cell: str) -> Path:
    """The path that a cell names from a folder, whether or not there is such a file."""
    written = cell.replace("\\", "/")
    # macOS stores an accent apart from its letter, and a keyboard types the two as one character.
    spellings = dict.fromkeys([written, unicodedata.normalize("NFC", written), unicodedata.normalize("NFD", written)])
    paths = [Path(os.path.normpath(folder / spelling)) for spelling in spellings]
    return next(filter(os.path.isfile, paths), paths[0])


def file_of(row: Row, *folders: Path) -> Path:
    """The file that a row names, from the first of the folders that has it."""
    cell = row[PATH.name]
    for folder in folders:
        path = resolve_path(folder, cell)
        if os.path.isfile(path):
            return path
    advice = "" if cell.isascii() else "; if the name looks garbled, save the table as CSV UTF-8"
    raise DataError(f"{row.place}: there is no file {cell!r}{advice}")
