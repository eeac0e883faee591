"""The text of a file that a user saved."""

import codecs
import locale
import os
from contextlib import suppress
from pathlib import Path

from emberwatch.core.errors import DataError

_CODE_PAGE = locale.getencoding() if os.name == "nt" else "cp1252"


def read_text(path: Path) -> str:
    """UTF-16 if the file is marked so, UTF-8 if it is valid as that, and else the code page of spreadsheets."""
    content = path.read_bytes()
    marked_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if marked_utf16 else ["utf-8-sig", _CODE_PAGE]:
        with suppress(UnicodeDecodeError):
            return content.decode(encoding)
    raise DataError(f"{path} is not text in UTF-8, UTF-16 or {_CODE_PAGE}; save it as UTF-8")
