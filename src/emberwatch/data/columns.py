"""The columns that Emberwatch reads, and the headings that people type for them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_BRACKETED = re.compile(r"(?P<words>[^(\[]*)[(\[](?P<unit>[^)\]]*)[)\]]\W*")


@dataclass(frozen=True)
class Column:
    """A column of a table. Of `other_names`, the earlier is preferred.

    A column of numbers has `units`: the spellings of its one unit, the first of which is used in messages.
    `usually_whole` says that a fraction in it would be a surprise.
    """

    name: str
    other_names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    usually_whole: bool = False

    def find(self, headings: Iterable[str]) -> list[str]:
        """The headings that name it best. Letter case, spaces, hyphens and a unit make no difference."""
        headings = list(headings)
        if self.name in headings:
            return [self.name]
        for name in (self.name, *self.other_names):
            spellings = {_squeezed(name + unit) for unit in ("", *self.units)}
            found = [heading for heading in headings if _squeezed(_parts(heading)[0]) in spellings]
            if found:
                return found
        return []

    def foreign_unit(self, heading: str) -> str | None:
        """The unit in a heading's brackets, if the column's numbers cannot be in it."""
        unit = _parts(heading)[1]
        if self.units and unit and unit.removeprefix("in ") not in self.units:
            return unit
        return None

    def without_unit(self, cell: str) -> str:
        """The cell less its unit: `2.5` for `2.5 s`."""
        words = re.search(r"[a-z]+$", cell, re.IGNORECASE)
        if words and words[0].lower() in self.units:
            return cell[: words.start()].rstrip()
        return cell


PATH = Column("path", ("file", "file name", "image", "image name", "picture", "file path", "image path", "video"))


def _parts(heading: str) -> tuple[str, str]:
    """The words of a heading, and what follows them in brackets."""
    heading = unicodedata.normalize("NFKC", heading)
    match = _BRACKETED.fullmatch(heading)
    if match is None:
        return heading, ""
    return match["words"], match["unit"].strip()


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_?\-‐–]", "", name)
