"""One camera's state, and the events that each frame causes. Live and replayed frames both come here."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from emberwatch.core.boxes import Shares
from emberwatch.core.errors import MediaError
from emberwatch.core.labels import AT_RISK, FIRE, FIRE_SIGNS
from emberwatch.core.results import Failure, Pixels
from emberwatch.media.jpeg import to_jpeg
from emberwatch.media.resizing import fit_within, resize, size_of
from emberwatch.models.model import Model
from emberwatch.watch.captures import Capture
from emberwatch.watch.config import CameraSettings
from emberwatch.watch.events import Event, iso
from emberwatch.watch.frames import FrameResult, look_at
from emberwatch.watch.incidents import Change, Sighting, Track, Tracker
from emberwatch.watch.sight import FROZEN, Blindness, Sight
from emberwatch.watch.store import Evidence, Store
from emberwatch.watch.views import SIZE_WH, KnownViews, View

_EVIDENCE_PX, _PREVIEW_PX = 1920, 640
_PREVIEW_EVERY_S, _VIEW_EVERY_S = 20.0, 600.0
_IGNORED_SHARE, _SURE = 0.6, 0.9
_log = logging.getLogger(__name__)


def is_ignored(box: Shares, zones: Sequence[Shares]) -> bool:
    """Whether the zones hold most of the box. A fire that outgrows a zone is seen again."""
    steps = (np.arange(10) + 0.5) / 10
    x, y = np.meshgrid(box[0] + steps * (box[2] - box[0]), box[1] + steps * (box[3] - box[1]))
    inside = [(x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) for x0, y0, x1, y1 in zones]
    return bool(inside) and bool(np.any(inside, axis=0).mean() >= _IGNORED_SHARE)


def _packed(pixels: Pixels, longest_px: int, quality: int) -> bytes:
    return to_jpeg(resize(pixels, fit_within(size_of(pixels), longest_px)), quality).tobytes()


class WatchedCamera:
    """Everything that it reports is stored first, so a restart neither loses an incident nor opens it again."""

    def __init__(self, settings: CameraSettings, model: Model, store: Store) -> None:
        self.settings, self.model, self.name, self._store = settings, model, settings.name, store
        saved = store.camera_status(self.name)
        self.blind: str | None = saved.get("blind")
        self.reason: str | None = saved.get("reason")
        self.frame_time: float | None = saved.get("frame_time")
        self.frames = self.dropped = 0
        self.delay_s, self.overloaded = 0.0, False
        self.sight = Sight(settings.frozen_after_s)
        self._tracker = Tracker(settings.close_after_s, (Track(**fields) for fields in store.open_tracks(self.name)))
        self._views = KnownViews(
            View(number, np.frombuffer(packed, np.float16).reshape(2, *SIZE_WH[::-1]).astype(np.float32), looks)
            for number, packed, looks in store.outlines(self.name)
        )
        for track in self._tracker.tracks:
            _log.warning("%r still has the incident %s open, since %s", self.name, track.id, iso(track.first_seen))
        self._view: View | None = None
        self._suspended, self._previewed_at = False, -np.inf
        self._view_saved_at: dict[int, float] = {}
        self._told_suspended: set[int] = set()

    def status(self) -> dict[str, Any]:
        """What a heartbeat and the console say of the camera."""
        return {
            "status": "blind" if self.blind else "seeing" if self.frames else "starting",
            "blind": self.blind,
            "reason": self.reason,
            "frames": self.frames,
            "dropped": self.dropped,
            "overloaded": self.overloaded,
            "delay_s": round(self.delay_s, 3),
            "open_incidents": sum(bool(track.id) for track in self._tracker.tracks),
            "view": self._view.number if self._view else None,
            "zones_suspended": self._suspended,
        }

    def save(self) -> None:
        """Store the status, with the settings that the console shows."""
        fixed = [zone.model_dump() for zone in self.settings.ignore]
        about = {
            "frame_time": self.frame_time,
            "model": self.model.spec.name,
            "lacks": self.model.lacks,
            "fixed_zones": fixed,
        }
        self._store.save_camera(self.name, self.status() | about)

    def heartbeat(self, time: float) -> Event:
        """The event that carries its status."""
        return Event("heartbeat", self.name, time, self.status())

    def examine(self, capture: Capture) -> FrameResult | Failure:
        """Do the heavy work on a frame. Any thread may, but `take` must have the result before the next starts."""
        return look_at(capture, self.model, self.settings.detail)

    def go_blind(self, time: float, blindness: Blindness) -> list[Event]:
        """Report blindness, once for each kind. It closes no incident."""
        self._tracker.interrupt()
        if self.blind == blindness[0]:
            return []
        self.blind, self.reason = blindness
        return self._told([Event("blind", self.name, time, {"kind": self.blind, "reason": self.reason})])

    def take(self, look: FrameResult) -> list[Event]:
        """Take the next frame."""
        time, result = look.capture.time, look.result
        self.frames, self.frame_time = self.frames + 1, time
        blindness, events = self.sight.judge(time, look.digest, result.cannot_see), []
        if blindness:
            events = self.go_blind(time, blindness)
        elif self.blind and not result.cannot_see and (self.sight.is_changing or self.blind != FROZEN):
            self.blind = self.reason = None
            events = self._told([Event("recovered", self.name, time)])
        signs = [region for region in result.regions if region.label in (FIRE, *FIRE_SIGNS)]
        # A picture that is unusable, or seen before, is no news that a fire is out; a sure fire in it still counts.
        stale = result.cannot_see or self.sight.repeats
        sure = any(region.score >= _SURE for region in signs) and not self.sight.is_between_pictures(time)
        if sure or not stale:
            events += self._track(look)
        if events or abs(time - self._previewed_at) >= _PREVIEW_EVERY_S:
            self._previewed_at = time
            self._store.save_preview(self.name, _packed(look.pixels, _PREVIEW_PX, 70))
        return events

    def _track(self, look: FrameResult) -> list[Event]:
        time, result = look.capture.time, look.result
        zones = self._zones()
        view, shift = self._views.locate(look.outline, {*zones, *(t.view for t in self._tracker.tracks if t.id)})
        self._view, self._suspended = view, bool(zones) and view.number not in zones
        if self._suspended and view.established and view.number not in self._told_suspended:
            self._told_suspended.add(view.number)
            _log.warning("%r shows view %d, which has no ignore zones: they are suspended", self.name, view.number)
        size = np.tile((result.width, result.height), 2)
        sightings = [
            Sighting(region.label, region.score, tuple((region.box / size + shift * 2).tolist()))
            for region in result.regions
            if region.label in (FIRE, *FIRE_SIGNS, *AT_RISK)
        ]
        own = zones.get(view.number, [])
        kept = [one for one in sightings if one.label in AT_RISK or not is_ignored(one.box, own)]
        changes = self._tracker.step(time, view.number, kept, new_view=view.looks == 1)
        due = abs(time - self._view_saved_at.get(view.number, -np.inf)) >= _VIEW_EVERY_S
        if changes or (due and (view.established or view.number == 1)):
            self._view_saved_at[view.number] = time
            aligned = np.roll(look.pixels, np.rint(np.multiply(shift, size_of(look.pixels))).astype(int), axis=(1, 0))
            outlines, picture = view.outlines.astype(np.float16).tobytes(), _packed(aligned, _PREVIEW_PX, 75)
            self._store.save_view(
                self.name, view.number, outlines, view.looks, picture, [v.number for v in self._views.known]
            )
        if not changes:
            return []

        def in_frame(box: Shares) -> list[float]:
            return np.subtract(box, shift * 2).clip(0, 1).round(4).tolist()

        try:
            pixels = look.capture.decode(partial(fit_within, longest_px=_EVIDENCE_PX)).pixels
        except MediaError:  # The camera has deleted its file since.
            pixels = look.pixels
        picture, events, evidence = _packed(pixels, _EVIDENCE_PX, 92), [], []
        for change in changes:
            box = np.rint(in_frame(change.track.box) * size).astype(int).tolist()
            file = {"source": look.capture.name, "time_s": look.capture.time_s} if look.capture.name else {}
            events.append(Event(change.event, self.name, time, self._details(change) | {"box": box} | file))
            shown = [*change.sightings, *(one for one in sightings if one.label in AT_RISK and change.sightings)]
            regions = [{"label": one.label, "score": one.score, "box": in_frame(one.box)} for one in shown]
            evidence.append(Evidence(asdict(change.track), picture, regions))
        return self._told(events, dict(zip((event.id for event in events), evidence, strict=True)))

    def _zones(self) -> dict[int, list[Shares]]:
        zones = self._store.zones(self.name)
        for zone in self.settings.ignore:
            zones.setdefault(zone.view, []).append(zone.box)
        return zones

    def _details(self, change: Change) -> dict[str, Any]:
        track = change.track
        return {
            "incident": track.id,
            "labels": list(track.labels),
            "score": track.score,
            "priority": track.priority,
            "reason": change.reason,
            "first_seen": iso(track.first_seen),
            "view": track.view,
            "zones_suspended": self._suspended,
        }

    def _told(self, events: list[Event], evidence: Mapping[str, Evidence] = {}) -> list[Event]:
        with self._store.transaction():
            self._store.record(events, evidence)
            self.save()
        return events
