"""What a table's cells say of labels: yes, no, unknown, or a list of tags."""

import re
from collections.abc import Iterable

from emberwatch.core.errors import DataError
from emberwatch.core.labels import AT_RISK, FIRE, FIRE_SIGNS
from emberwatch.data.labelled import NO_FIRE_NAMES, label_name, letters
from emberwatch.data.numerals import readings
from emberwatch.data.tables import Row

STANDARD_LABELS = (FIRE, *FIRE_SIGNS, *AT_RISK)
# Spreadsheets write TRUE and FALSE in their own language.
_TRUE = "true wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz doğru истина"
_FALSE = "false falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanliş yanlış ложь"
_YES = "1 yes y ja oui sí si sim"
_NO = "0 no n nein non nee não"
_VALUES: dict[str, bool | None] = {
    **dict.fromkeys(f"{_TRUE} {_YES}".split(), True),
    **dict.fromkeys(f"{_FALSE} {_NO}".split(), False),
    **dict.fromkeys(("", "?", "na", "n/a", "#n/a", "#nv", "#n/d", "nan", "null"), None),
}
_NO_TAG = {"none", *NO_FIRE_NAMES}


def label_value(row: Row, label: str) -> bool | None:
    """Whether the row says that the label is present. None is unknown."""
    word = _word(row[label])
    if word not in _VALUES:
        raise DataError(f"{row.place}: {label} is {row[label]!r}; expected 1, 0 or empty")
    return _VALUES[word]


def are_remarks(cells: Iterable[str]) -> bool:
    """Whether a column's cells have text, and never a yes or a no."""
    words = {_word(cell) for cell in set(cells)}
    has_text = not words.issubset(_VALUES)
    has_answer = any(_VALUES.get(word) is not None for word in words)
    return has_text and not has_answer


def tags_by_cell(cells: Iterable[str]) -> dict[str, list[str]]:
    """Each cell's tags. Where no cell has a separator, spaces divide words that are all labels themselves."""
    tags = {cell: [label_name(tag.strip("[]'\" ")) for tag in re.split("[;,|]", cell)] for cell in cells}
    if all(len(found) == 1 for found in tags.values()):
        known = {*STANDARD_LABELS, *(found[0] for found in tags.values())}
        for cell, found in tags.items():
            words = found[0].split()
            if known.issuperset(words):
                tags[cell] = words
    return {cell: [tag for tag in found if tag and letters(tag) not in _NO_TAG] for cell, found in tags.items()}


def _word(cell: str) -> str:
    """The cell in lower case or, if it is a number, without its formatting: `1` for `1,00`."""
    word = cell.casefold()
    if word in _VALUES:
        return word
    numbers = readings(cell).values()
    return f"{min(numbers):g}" if numbers else word
