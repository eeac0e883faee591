"""The `scan` and `demo` commands."""

import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from emberwatch.cli.options import DetailOption, FpsOption, ModelOption, complain
from emberwatch.progress import track
from emberwatch.report.text import Format, lines, printable
from emberwatch.results import Failure


def scan(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Photos, videos and folders.")],
    model: ModelOption = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="How results print.")] = Format.TABLE,
    out: Annotated[Path | None, typer.Option(help="A folder for annotated copies and report.html.")] = None,
    detail: DetailOption = "1",
    fps: FpsOption = 1.0,
) -> None:
    """Say where fire, smoke, people and buildings are in photos and video."""
    from emberwatch.inference.model import load_model
    from emberwatch.inference.views import parse_detail
    from emberwatch.media.sources import check_fps, find_items
    from emberwatch.scanning import scan_items

    settings = (opened := load_model(model), parse_detail(detail), check_fps(fps))
    items, style = list(find_items(inputs)), lines(form, opened.labels)
    verdicts: Counter[str] = Counter()
    shown = track(items, "Scanning", lambda: f"files, {verdicts.total()} frames")
    with closing(shown), closing(scan_items(shown, *settings, out)) as results:
        for result in results:
            print("" if verdicts else style.header, style.line(result), sep="", end="", flush=True)
            verdicts["unreadable" if isinstance(result, Failure) else result.verdict] += 1
            if isinstance(result, Failure) and not (form is Format.TABLE and sys.stdout.isatty()):
                complain(result)
    if form is Format.TABLE:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
        print(f"{counts}. A * marks a label that was found.", file=sys.stderr)
    if out:
        print(f"Report: {printable(str(out / 'report.html'))}", file=sys.stderr)
    raise typer.Exit(1 if verdicts["unreadable"] else 0)


def demo(out: Annotated[Path, typer.Option(help="A folder for the pictures and the report.")] = Path("demo")) -> None:
    """Draw sample pictures, scan them and write a report."""
    from emberwatch.sample import write_samples

    print("These pictures are drawings, not photographs.", file=sys.stderr)
    scan([str(path) for path in write_samples(out / "drawings")], out=out)
