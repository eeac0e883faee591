"""Tables and figures under headings: what `evaluate` and `reproduce` report."""

from collections.abc import Sequence
from dataclasses import dataclass

from emberwatch.core.text import printable


@dataclass(frozen=True)
class Section:
    """The first row of `table` is its header. Each figure is a `data:` address and a caption."""

    title: str
    note: str = ""
    table: Sequence[Sequence[str]] = ()
    figures: Sequence[tuple[str, str]] = ()
    gallery: bool = False

    def text(self) -> str:
        """The heading, the note and the table, in Markdown with aligned columns."""
        rows = [[printable(cell) for cell in row] for row in self.table]
        widths = [max(*map(len, column), 3) for column in zip(*rows, strict=True)]
        rows[1:1] = [["-" * width for width in widths]] if rows else []
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
        return "\n\n".join(filter(None, [f"## {printable(self.title)}", printable(self.note), "\n".join(lines)]))


@dataclass(frozen=True)
class Findings:
    """A whole report."""

    title: str
    sections: Sequence[Section]

    def text(self) -> str:
        """All but the figures."""
        return "\n\n".join(section.text() for section in self.sections if section.table or not section.figures)
