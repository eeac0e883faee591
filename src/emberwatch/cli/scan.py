"""The `scan` and `demo` commands."""

import sys
from collections import Counter
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from emberwatch.cli.options import DetailOption, FpsOption, ModelOption, complain
from emberwatch.core.results import Failure
from emberwatch.core.text import printable
from emberwatch.report.lines import Format, lines


def scan(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Photos, videos and folders.")],
    model: ModelOption = None,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="How results print.")] = Format.TABLE,
    out: Annotated[Path | None, typer.Option(help="A folder for annotated copies and report.html.")] = None,
    detail: DetailOption = "1",
    fps: FpsOption = 1.0,
    resume: Annotated[Path | None, typer.Option(help="A file that keeps what is finished, to go on from.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster, or 'local'.")] = None,
    device: Annotated[str, typer.Option(metavar="cpu|cuda")] = "cpu",
) -> None:
    """Say where fire, smoke, people and buildings are in photos and video."""
    from emberwatch.media.sources import check_fps, find_items
    from emberwatch.models.detail import parse_detail
    from emberwatch.models.model import load_model
    from emberwatch.scan.job import Scan

    job = Scan(load_model(model, device), parse_detail(detail), check_fps(fps), out, resume, ray)
    style, verdicts = lines(form, job.model.labels), Counter[str]()
    stdout = sys.stdout if ray else None  # Ray prints there when a worker dies.
    with (
        redirect_stdout(sys.stderr if ray else sys.stdout),
        closing(job.run(find_items(inputs), progress=True)) as results,
    ):
        for result in results:
            print("" if verdicts else style.header, style.line(result), sep="", end="", file=stdout, flush=True)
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
