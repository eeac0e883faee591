"""Scanning a flight at the detail that resolves a person, and gathering what each site's frames show."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from emberwatch.brief.card import Recording, reporting
from emberwatch.brief.evidence import close_up, overview
from emberwatch.brief.places import places_of
from emberwatch.brief.resolution import detail_for, smallest_found_m
from emberwatch.brief.site import FlightSite, Photo, footprint_of
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Result
from emberwatch.geo.camera import PosedCamera
from emberwatch.media.sources import Shot, shots
from emberwatch.models.detail import Detail
from emberwatch.models.detector import Detection, Detector

_MOST_UNPLACED_PICTURES = 60
"""Of frames with fire, and as many again of those with only other findings."""
_SMALLEST_DECODE_WH = (16, 16)


class Survey:
    """The sites, the frames without a position (with a picture, if they show something), and the unreadable."""

    def __init__(self, sites: Sequence[FlightSite], failures: Sequence[Failure], detector: Detector) -> None:
        self.sites = sites
        self.unplaced: list[tuple[Result, str | None]] = []
        self._failures = list(failures)
        self._detector = detector
        self._site_of = {recording.name: site for site in sites for recording in site.recordings}
        self._cameras: dict[tuple[str, float | None], PosedCamera] = {}
        """Of the frames that are with the detector, by their name and time."""
        self._pictures_by_fire = Counter[bool]()

    @property
    def photos(self) -> list[Photo]:
        """The frames with a position."""
        return [photo for site in self.sites for photo in site.photos]

    @property
    def results(self) -> list[Result]:
        """Of every frame, with or without a position."""
        return [photo.result for photo in self.photos] + [result for result, _ in self.unplaced]

    @property
    def failures(self) -> list[Failure]:
        """Each only once, though a file can fail alike for its metadata and for every one of its frames."""
        return list(dict.fromkeys(self._failures))

    def scan(self, recordings: Sequence[Recording], detail: Detail | None, fps: float) -> None:
        """Scan every photo and video, at one detail or else at what each frame's height needs."""
        planned = self._planned(recordings, detail, fps)
        for chosen, run in itertools.groupby(planned, key=lambda plan: plan[0]):
            for seen in self._detector.detect((shot for _, shot in run), chosen, every_fire=True):
                if isinstance(seen, Failure):
                    self._failures.append(seen)
                else:
                    self._add(seen, chosen)

    def _planned(
        self, recordings: Sequence[Recording], detail: Detail | None, fps: float
    ) -> Iterator[tuple[Detail, Shot]]:
        """Each frame, with the detail at which to scan it."""
        for recording in track([one for one in recordings if one.item], "Scanning"):
            with reporting(recording.name, self._failures):
                for shot, camera in self._frames(recording, fps):
                    if camera:
                        self._cameras[shot.name, shot.time_s] = camera
                    yield (detail_for(self._detector, camera) if detail is None else detail), shot

    def _frames(self, recording: Recording, fps: float) -> Iterator[tuple[Shot, PosedCamera | None]]:
        assert recording.item
        size_wh = recording.size_wh
        for shot in shots([recording.item], fps):
            if isinstance(shot, Failure):
                self._failures.append(shot)
                continue
            pose = recording.flight.at(shot.time_s or 0) if recording.flight else None
            if pose is None:
                yield shot, None
                continue
            size_wh = size_wh or shot.decode(lambda _: _SMALLEST_DECODE_WH).size_wh
            yield shot, self._site_of[recording.name].camera(recording, pose, size_wh)

    def _add(self, seen: Detection, detail: Detail) -> None:
        """A frame whose pose gives no place, for whatever reason, still has its findings reported."""
        result = replace(seen.result, heatmaps={})
        camera = self._cameras.pop((result.source, result.time_s), None)
        if camera:
            with reporting(result.source, self._failures):
                self._place(result, seen, camera, detail)
                return
        picture = None
        with reporting(result.source, self._failures):
            picture = self._unplaced_picture(seen)
        self.unplaced.append((result, picture))

    def _place(self, result: Result, seen: Detection, camera: PosedCamera, detail: Detail) -> None:
        smallest_m = None if result.cannot_see else smallest_found_m(self._detector, camera, detail)
        photo = Photo(result, camera, footprint_of(camera), smallest_m)
        site = self._site_of[result.source]
        site.things.add(result, places_of(result, camera), partial(close_up, seen.frame))
        site.photos.append(photo)

    def _unplaced_picture(self, seen: Detection) -> str | None:
        has_fire = FIRE in seen.result.labels
        if not seen.result.labels or self._pictures_by_fire[has_fire] >= _MOST_UNPLACED_PICTURES:
            return None
        self._pictures_by_fire[has_fire] += 1
        return overview(seen)
