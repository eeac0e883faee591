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
        parts = [f"## {printable(self.title)}"]
        if self.note:
            parts.append(printable(self.note))
        if self.table:
            parts.append(_markdown(self.table))
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Findings:
    """A whole report."""

    title: str
    sections: Sequence[Section]

    def text(self) -> str:
        """All but the figures."""
        readable = [section for section in self.sections if section.table or not section.figures]
        return "\n\n".join(section.text() for section in readable)


def _markdown(table: Sequence[Sequence[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
