"""Health and metrics, for the programs that watch the watcher."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from prometheus_client import Counter as Total

from emberwatch.web.cameras import State

router = APIRouter()
_GAUGES = {
    "seeing": "1 if the camera is watched and can see",
    "open_incidents": "Incidents that are open",
    "overloaded": "1 if frames were dropped lately",
    "delay_seconds": "From the latest frame's arrival to its result",
}


@router.get("/health")
def health(state: State, response: Response) -> dict[str, str]:
    """200 and `ok` if every camera sees; otherwise 503 and `degraded`. It needs no token."""
    well = all(camera["status"] in ("seeing", "starting") for camera in state.cameras())
    response.status_code = 200 if well else 503
    return {"status": "ok" if well else "degraded"}


@router.get("/api/status")
def status(state: State, request: Request) -> dict[str, Any]:
    """Counts of cameras by status, alerts that wait for each receiver, the model for uploads, and their limit."""
    settings = request.app.state
    return {
        "cameras": Counter(camera["status"] for camera in state.cameras()),
        "undelivered": state.undelivered(),
        "model": {"name": settings.model.spec.name, "labels": settings.model.labels},
        "max_upload_mb": settings.max_upload_mb,
    }


@router.get("/metrics", response_class=Response)
def metrics(state: State) -> Response:
    """The same for Prometheus, by camera and by receiver."""
    registry = CollectorRegistry()
    gauges = {
        name: Gauge(f"emberwatch_camera_{name}", text, ["camera"], registry=registry) for name, text in _GAUGES.items()
    }
    totals = {
        name: Total(f"emberwatch_camera_{name}", text, ["camera"], registry=registry)
        for name, text in (("frames", "Frames looked at"), ("dropped", "Frames dropped for newer ones"))
    }
    for camera in state.cameras():
        values = camera | {"seeing": camera["status"] == "seeing", "delay_seconds": camera["delay_s"]}
        for name, gauge in gauges.items():
            gauge.labels(camera["name"]).set(values[name])
        for name, total in totals.items():
            total.labels(camera["name"]).inc(values[name])
    waiting = Gauge("emberwatch_undelivered_alerts", "Alerts that wait", ["receiver"], registry=registry)
    for receiver, count in state.undelivered().items():
        waiting.labels(receiver).set(count)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
