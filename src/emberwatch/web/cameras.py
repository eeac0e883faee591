"""The API of cameras and incidents."""

from collections.abc import Iterator
from contextlib import closing
from typing import Annotated, TypeVar

from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from emberwatch.watch.config import Box
from emberwatch.watch.retention import picture_path
from emberwatch.watch.review import Review, ServedReview
from emberwatch.watch.summaries import CameraSummary, GivenUpAlert, IncidentHistory, IncidentSummary, Mark

router = APIRouter(prefix="/api")
_T = TypeVar("_T")
_LARGEST = 10**9


class MarkRequest(BaseModel):
    """What an incident was, or null to withdraw its mark."""

    mark: Mark | None


def _open_state(request: Request) -> Iterator[Review]:
    with closing(ServedReview(request.app.state.folder)) as review:
        yield review


State = Annotated[Review, Depends(_open_state)]
_Limit = Annotated[int, Query(ge=1, le=1000)]
_Offset = Annotated[int, Query(ge=0, le=_LARGEST)]


def _found(value: _T | None, what: str) -> _T:
    if value is None:
        raise HTTPException(404, f"there is no such {what}")
    return value


@router.get("/cameras")
def list_cameras(state: State) -> list[CameraSummary]:
    """Each camera's health, views and ignore zones. `status` is seeing, starting, blind or unwatched."""
    return state.cameras()


@router.get("/camera-picture", response_class=Response)
def camera_picture(state: State, camera: str, view: Annotated[int | None, Query(ge=1, le=_LARGEST)] = None) -> Response:
    """A camera's latest frame, or one of its views, as a JPEG."""
    return Response(_found(state.camera_picture(camera, view), "picture"), media_type="image/jpeg")


@router.put("/zones", status_code=204)
def set_zones(
    state: State,
    camera: str,
    view: Annotated[int, Query(ge=1, le=_LARGEST)],
    boxes: Annotated[list[Box], Body(max_length=100)],
) -> None:
    """Replace the ignore zones of one view. Each is x0, y0, x1, y1, as shares of the picture."""
    _found(state.camera_picture(camera, view), "view")
    state.set_zones(camera, view, boxes)


@router.get("/incidents")
def list_incidents(state: State, limit: _Limit = 100, offset: _Offset = 0) -> list[IncidentSummary]:
    """The open incidents, and then the closed, newest first."""
    return state.incidents(limit, offset)


@router.get("/incidents/{incident}")
def get_incident(state: State, incident: str) -> IncidentHistory:
    """An incident with its events. Their regions are in shares of the picture."""
    return _found(state.incident(incident), "incident")


@router.put("/incidents/{incident}/mark", status_code=204)
def mark_incident(state: State, incident: str, marking: MarkRequest) -> None:
    """Say what an incident was, or withdraw that with null. It updates `corrections.csv` in the state folder."""
    _found(state.incident(incident), "incident")
    state.mark(incident, marking.mark)


@router.get("/evidence/{event}", response_class=FileResponse)
def evidence_picture(state: State, event: Annotated[str, Path(pattern="^[0-9a-f]+$", max_length=32)]) -> FileResponse:
    """The frame behind an event, as a JPEG."""
    path = picture_path(state.folder, event)
    if not path.is_file():
        raise HTTPException(404, "there is no such picture")
    return FileResponse(path, media_type="image/jpeg")


@router.get("/given-up")
def list_given_up(state: State, limit: _Limit = 100, offset: _Offset = 0) -> list[GivenUpAlert]:
    """The alerts that a receiver would not take, and that are no longer sent, newest first."""
    return state.given_up(limit, offset)
