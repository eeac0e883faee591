"""Tables and figures under headings, as text or as a page: what `evaluate` and `reproduce` report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emberwatch.report.text import printable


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

    def write(self, folder: Path) -> Path:
        """Save `report.html`, keeping any earlier one under another name."""
        from emberwatch.report.folder import make_way
        from emberwatch.report.pages import render_page

        folder.mkdir(parents=True, exist_ok=True)
        page = render_page("findings.html", findings=self)
        (path := make_way(folder / "report.html")).write_bytes(page)
        return path
