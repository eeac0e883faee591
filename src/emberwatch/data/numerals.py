"""Numbers as people write them: with a decimal point or comma, and with or without marks between thousands."""

import math
import re
import unicodedata

POINT = "."
COMMA = ","


def _numeral(decimal_mark: str, thousands_marks: str) -> re.Pattern[str]:
    fraction = rf"([{decimal_mark}]\d*)?"
    grouped = rf"[1-9]\d{{0,2}}([{thousands_marks}]\d{{3}})+{fraction}"
    plain = rf"\d*{fraction}([eE][+-]?\d+)?"
    return re.compile(rf"[+-]?({grouped}|{plain})")


_NUMERALS = {POINT: _numeral(POINT, ", '’"), COMMA: _numeral(COMMA, ". '’")}


def readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark that fits it.

    `2,5` fits only the comma. `1,410` fits both, as 1410 and as 1.41. Text that is no finite number fits neither.
    """
    text = unicodedata.normalize("NFKC", text)  # Spreadsheets put no-break spaces between thousands.
    found = {}
    for mark, numeral in _NUMERALS.items():
        if not numeral.fullmatch(text):
            continue
        plain = re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, POINT)
        try:
            value = float(plain)
        except ValueError:  # It has no digits.
            continue
        if math.isfinite(value):
            found[mark] = value
    return found
