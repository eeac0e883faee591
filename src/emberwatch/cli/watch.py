"""The `watch` and `serve` commands."""

import json
import math
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import emberwatch
from emberwatch.cli.live import run_live
from emberwatch.cli.options import ModelOption, finish
from emberwatch.core.text import printable

if TYPE_CHECKING:
    from emberwatch.watch.events import Event
    from emberwatch.watch.job import Watch

_State = Annotated[Path | None, typer.Option(help="The folder of incidents.", show_default="emberwatch-state")]


class _EventFormat(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"


def watch(
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="SOURCE...", help="rtsp:// and http:// cameras, folders and videos.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of cameras and receivers.")] = None,
    model: ModelOption = None,
    replay: Annotated[bool, typer.Option("--replay", help="Run recorded footage at full speed.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Fetch a frame from each, and send a test alert.")] = False,
    form: Annotated[_EventFormat, typer.Option("--format", case_sensitive=False)] = _EventFormat.TABLE,
    state: _State = None,
    every: Annotated[float | None, typer.Option(help="Seconds between looks.", show_default="1; snapshots 5")] = None,
    detail: Annotated[str | None, typer.Option(help="As for scan.", show_default="1")] = None,
    fire_from: Annotated[float | None, typer.Option(help="Replay: the second at which fire starts.")] = None,
    no_fire: Annotated[bool, typer.Option("--no-fire", help="Replay: the footage shows no fire.")] = False,
    report: Annotated[Path | None, typer.Option(help="Replay: a new JSON file for the scores.")] = None,
) -> None:
    """Watch cameras, and report incidents and blindness."""
    if not replay and (report or no_fire or fire_from is not None):
        raise typer.BadParameter("--report, --no-fire and --fire-from need --replay")
    if report and report.exists():
        raise typer.BadParameter(f"{report} exists already")
    job = emberwatch.watch(
        sources or (),
        config=config,
        model=model,
        replay=replay,
        state=state,
        every_s=every,
        detail=detail,
        fire_from_s=math.inf if no_fire else fire_from,
    )
    if check:
        _check(job, form)
    elif replay:
        _replay(job, form, report)
    else:
        # Receivers are set in a file, so without one a closed pipe means that nobody is listening.
        run_live(job, partial(_line_of, form=form), ends_with_pipe=config is None)


def _check(job: "Watch", form: _EventFormat) -> None:
    all_work = True
    for name, works, how in job.check():
        all_work = all_work and works
        if form is _EventFormat.JSONL:
            print(json.dumps({"name": name, "ok": works, "detail": how}), flush=True)
        else:
            verdict = "ok" if works else "FAILED"
            print(printable(f"{verdict:<6}  {name}: {how}"), flush=True)
    raise typer.Exit(0 if all_work else 1)


def _replay(job: "Watch", form: _EventFormat, report: Path | None) -> None:
    for event in job:
        line = _line_of(event, form)
        if line:
            print(line, flush=True)
    for score in job.scores:
        print(printable(score.line()), file=sys.stderr)
    if report:
        records = [score.to_record() for score in job.scores]
        report.write_text(json.dumps(records, indent=2), encoding="utf-8")
    finish(job.failures)


def _line_of(event: "Event", form: _EventFormat) -> str | None:
    if form is _EventFormat.JSONL:
        return json.dumps(event.to_record())
    return None if event.event == "heartbeat" else printable(event.line())


def serve(
    state: _State = None,
    model: ModelOption = None,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    token: Annotated[str | None, typer.Option(envvar="EMBERWATCH_TOKEN", help="What clients must present.")] = None,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="The limit for one request.")] = 2000,
) -> None:
    """Serve the console and the HTTP API."""
    emberwatch.serve(state=state, model=model, host=host, port=port, token=token, max_upload_mb=max_upload_mb)
