"""The API that takes files: scans and briefs."""

import bisect
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, cast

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
from emberwatch.web.replies import KeptBrief, MadeBrief, ScannedFrame, UnreadFile, UnreadUpload

router = APIRouter(prefix="/api")
MAX_FRAMES = 20_000
KEPT_BRIEFS = 50
_PICTURE_PX = 960
_BriefFile = Literal["brief.html", "brief.geojson", "brief.kml"]


@contextmanager
def _received(files: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """The files on disk, under their own last names where those are free."""
    with tempfile.TemporaryDirectory(prefix="emberwatch-upload-") as folder:
        paths = []
        for number, file in enumerate(files):
            path = Path(folder, _safe_name(file.filename or ""))
            if path.exists():
                path = path.with_stem(f"{path.stem}-{number}")
            with path.open("xb") as copy:
                shutil.copyfileobj(file.file, copy)
            paths.append(path)
        yield paths


def _safe_name(uploaded_as: str) -> str:
    last_name = PureWindowsPath(uploaded_as).name
    printable = "".join(filter(str.isprintable, last_name))
    return printable.lstrip(".")[-60:] or "upload"


@router.post("/scan")
def scan(
    request: Request,
    files: list[UploadFile],
    detail: str = "1",
    fps: Annotated[float, Query(gt=0, le=1000)] = 1,
    pictures: Annotated[int, Query(ge=0, le=48)] = 0,
) -> list[ScannedFrame | UnreadUpload]:
    """The records of `emberwatch scan`, each with its `verdict`.

    The most urgent `pictures` of them also get `pictures`: the annotated frame and each label's heatmap.
    """
    model = request.app.state.model
    records: list[ScannedFrame | UnreadUpload] = []
    shown: list[tuple[Result, Decoder, ScannedFrame]] = []
    with _received(files) as paths:
        items = [Item(file.filename or path.name, path) for file, path in zip(files, paths, strict=True)]
        for result, decode in scan_shots(shots(items, fps), model, parse_detail(detail)):
            if len(records) == MAX_FRAMES:
                raise HTTPException(413, f"the files have over {MAX_FRAMES} frames; lower fps, or use the command")
            if isinstance(result, Failure) or decode is None:
                records.append(cast(UnreadUpload, result.to_record() | {"verdict": "unreadable"}))
                continue
            record = cast(ScannedFrame, result.to_record() | {"verdict": result.verdict})
            records.append(record)
            bisect.insort(shown, (result, decode, record), key=lambda entry: urgency(entry[0]))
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
) -> MadeBrief:
    """Make a brief of a flight's photos, videos and subtitles. The newest 50 are kept in the state folder."""
    make = emberwatch.brief  # Without the `geo` extra this fails, before any folder is made.
    root = request.app.state.folder / "briefs"
    root.mkdir(parents=True, exist_ok=True)
    name = f"{time.time_ns():x}"
    with _received(files) as paths, _received([dem] if dem and dem.size else []) as terrain:
        try:
            done = make(
                paths,
                root / name,
                dem=terrain[0] if terrain else None,
                model=request.app.state.model,
                wind_kmh=wind_kmh,
                wind_from_deg=wind_from_deg,
                temperature_c=temperature_c,
                humidity_percent=humidity_percent,
            )
        except Exception:
            shutil.rmtree(root / name, ignore_errors=True)  # Half a brief must not be listed.
            raise
    for old in _briefs(root)[KEPT_BRIEFS:]:
        shutil.rmtree(old)
    unreadable = [UnreadFile(source=Path(failure.source).name, error=failure.error) for failure in done.failures]
    return MadeBrief(id=name, summary=done.summary, unreadable=unreadable)


def _briefs(root: Path) -> list[Path]:
    return sorted((page.parent for page in root.glob("[0-9a-f]" * 16 + "/brief.html")), reverse=True)


@router.get("/briefs")
def list_briefs(request: Request) -> list[KeptBrief]:
    """The kept briefs, newest first, with the times at which they were made, in seconds since 1970."""
    folders = _briefs(request.app.state.folder / "briefs")
    return [KeptBrief(id=folder.name, made=int(folder.name, 16) / 1e9) for folder in folders]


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
