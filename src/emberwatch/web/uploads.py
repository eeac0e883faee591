"""The API that takes files: scans and briefs."""

import bisect
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request, UploadFile
from fastapi import Path as PathPart
from fastapi.responses import FileResponse
from PIL import Image

import emberwatch
from emberwatch.core.results import Failure, Result
from emberwatch.media.pictures import Decoder
from emberwatch.media.resizing import fit_within, resize, size_of
from emberwatch.media.sources import Item, shots
from emberwatch.models.detail import parse_detail
from emberwatch.report.annotation import annotate, colour_of, tint
from emberwatch.report.pages import thumbnail
from emberwatch.report.summary import urgency
from emberwatch.scan.local import scan_shots

router = APIRouter(prefix="/api")
MAX_FRAMES, KEPT_BRIEFS = 20_000, 50
_PICTURE_PX = 960
_BriefFile = Literal["brief.html", "brief.geojson", "brief.kml"]


@contextmanager
def _received(files: Sequence[UploadFile]) -> Iterator[list[Item]]:
    """The files on disk, under their own last names where those are free."""
    with tempfile.TemporaryDirectory(prefix="emberwatch-upload-") as folder:
        items = []
        for number, file in enumerate(files):
            name = "".join(filter(str.isprintable, PureWindowsPath(file.filename or "").name)).lstrip(".")[-60:]
            path = Path(folder, name or "upload")
            path = path.with_stem(f"{path.stem}-{number}") if path.exists() else path
            with path.open("xb") as copy:
                shutil.copyfileobj(file.file, copy)
            items.append(Item(file.filename or path.name, path))
        yield items


@router.post("/scan")
def scan(
    request: Request,
    files: list[UploadFile],
    detail: str = "1",
    fps: Annotated[float, Query(gt=0, le=1000)] = 1,
    pictures: Annotated[int, Query(ge=0, le=48)] = 0,
) -> list[dict[str, Any]]:
    """The records of `emberwatch scan`, each with its `verdict`.

    The most urgent `pictures` of them also get `pictures`: the annotated frame and each label's heatmap.
    """
    model, records = request.app.state.model, list[dict[str, Any]]()
    shown: list[tuple[Result, Decoder, dict[str, Any]]] = []
    with _received(files) as items:
        for result, decode in scan_shots(shots(items, fps), model, parse_detail(detail)):
            if len(records) == MAX_FRAMES:
                raise HTTPException(413, f"the files have over {MAX_FRAMES} frames; lower fps, or use the command")
            if isinstance(result, Failure) or decode is None:
                records.append(result.to_record() | {"verdict": "unreadable"})
                continue
            records.append(result.to_record() | {"verdict": result.verdict})
            bisect.insort(shown, (result, decode, records[-1]), key=lambda entry: urgency(entry[0]))
            del shown[pictures:]
        for result, decode, record in shown:
            record["pictures"] = _pictures(result, decode)
    return records


def _pictures(result: Result, decode: Decoder) -> dict[str, str]:
    pixels = decode(partial(fit_within, longest_px=_PICTURE_PX)).pixels
    pixels = resize(pixels, fit_within(size_of(pixels), _PICTURE_PX))
    images = {"": annotate(pixels, result)}
    for label, heat in result.heatmaps.items():
        images[label] = Image.fromarray(tint(pixels, 2 * heat, colour_of(label)))
    return {label: thumbnail(image, _PICTURE_PX) for label, image in images.items()}


@router.post("/briefs", status_code=201)
def make_brief(
    request: Request,
    files: list[UploadFile],
    dem: UploadFile | None = None,
    wind_kmh: Annotated[float | None, Form()] = None,
    wind_from_deg: Annotated[float | None, Form()] = None,
    temperature_c: Annotated[float | None, Form()] = None,
    humidity_percent: Annotated[float | None, Form()] = None,
) -> dict[str, Any]:
    """Make a brief of a flight's photos, videos and subtitles. The newest 50 are kept in the state folder."""
    make, root = emberwatch.brief, request.app.state.folder / "briefs"
    root.mkdir(parents=True, exist_ok=True)
    name = f"{time.time_ns():x}"
    with _received(files) as items, _received([dem] if dem and dem.size else []) as terrain:
        done = make(
            [item.content for item in items],  # type: ignore[misc]
            root / name,
            dem=terrain[0].content if terrain else None,  # type: ignore[arg-type]
            model=request.app.state.model,
            wind_kmh=wind_kmh,
            wind_from_deg=wind_from_deg,
            temperature_c=temperature_c,
            humidity_percent=humidity_percent,
        )
    for old in _briefs(root)[KEPT_BRIEFS:]:
        shutil.rmtree(old)
    failures = [replace(failure, source=Path(failure.source).name).to_record() for failure in done.failures]
    return {"id": name, "summary": done.summary, "unreadable": failures}


def _briefs(root: Path) -> list[Path]:
    return sorted((page.parent for page in root.glob("[0-9a-f]" * 16 + "/brief.html")), reverse=True)


@router.get("/briefs")
def list_briefs(request: Request) -> list[dict[str, Any]]:
    """The kept briefs, newest first, with the times at which they were made, in seconds since 1970."""
    folders = _briefs(request.app.state.folder / "briefs")
    return [{"id": folder.name, "made": int(folder.name, 16) / 1e9} for folder in folders]


@router.get("/briefs/{brief}/{file}", response_class=FileResponse)
def brief_file(
    request: Request, brief: Annotated[str, PathPart(pattern="^[0-9a-f]{16}$")], file: _BriefFile
) -> FileResponse:
    """One of a brief's three files."""
    path = request.app.state.folder / "briefs" / brief / file
    if not path.is_file():
        raise HTTPException(404, "there is no such brief")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
    return FileResponse(
        path, headers={"Content-Security-Policy": policy}, filename=None if file == "brief.html" else file
    )
