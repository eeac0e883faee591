"""The page of what `evaluate` and `reproduce` found."""

from pathlib import Path

from emberwatch.core.findings import Findings
from emberwatch.report.folder import make_way
from emberwatch.report.pages import render_page


def write_findings(findings: Findings, folder: Path) -> Path:
    """Save `report.html`, keeping any earlier one under another name."""
    folder.mkdir(parents=True, exist_ok=True)
    page = render_page("findings.html", findings=findings)
    path = make_way(folder / "report.html")
    path.write_bytes(page)
    return path
