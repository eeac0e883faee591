"""Scanning a flight at the detail that resolves a person, and gathering what each site's frames show."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw

from emberwatch.brief.card import Recording
from emberwatch.brief.things import Things, places_of
from emberwatch.core.errors import MediaError
from emberwatch.core.labels import FIRE
from emberwatch.core.progress import track
from emberwatch.core.results import Failure, Region, Result
from emberwatch.geo.heights import Datum, tie
from emberwatch.geo.rays import PosedCamera
from emberwatch.geo.terrain import LEVEL, LocalProjection, read_terrain
from emberwatch.media.poses import UNKNOWN_LENS, Pose
from emberwatch.media.resizing import Size, resize
from emberwatch.media.sources import Shot, shots
from emberwatch.models.detail import DEFAULT_DETAIL, Detail
from emberwatch.models.detector import Detection, Detector
from emberwatch.models.model import Model
from emberwatch.report.annotation import annotate, colour_of
from emberwatch.report.pages import thumbnail

PERSON_PX = 24
"""The size, at the finest scale of a scan, from which the bundled model finds most people."""
FARTHEST_SEEN_M = 1000
_EVIDENCE_WH, _MOST_UNPLACED_PICTURES = (360, 240), 60


@dataclass(frozen=True)
class Photo:
    """A scanned frame with a position. `smallest_m` is the least size of person that shows at its centre."""

    result: Result
    pose: Pose
    xy: np.ndarray
    footprint: shapely.Geometry | None
    smallest_m: float | None
    limit: str | None

    @property
    def searched(self) -> bool:
        """Whether its footprint counts as ground that was seen."""
        return not (
            self.footprint is None or self.result.cannot_see or self.pose.thermal or self.pose.lens == UNKNOWN_LENS
        )


class FlightSite:
    """The recordings from one place, on its ground."""

    def __init__(self, recordings: Sequence[Recording], dem: Path | None, takeoff: tuple[float, float] | None) -> None:
        self.recordings, first = recordings, recordings[0].poses[len(recordings[0].poses) // 2]
        self.frame = LocalProjection(first.latitude, first.longitude)
        photos = sorted(
            (r.poses[0] for r in recordings if r.size_wh), key=lambda pose: pose.time.isoformat() if pose.time else ""
        )
        flown = {r.name: r.poses for r in recordings if not r.size_wh} | ({"photos": photos} if photos else {})
        self.tracks = {
            name: np.array([self.frame.to_xy(p.latitude, p.longitude) for p in poses]) for name, poses in flown.items()
        }
        self.terrain = (dem and read_terrain(dem, self.frame, np.concatenate(list(self.tracks.values())))) or LEVEL
        self.datums: dict[str, Datum] = {}
        for _, group in itertools.groupby(recordings, _flight_of):
            flight = list(group)
            home = takeoff or (flight[0].flight.home if flight[0].flight else None)
            datum = tie([pose for one in flight for pose in one.poses], self.frame, self.terrain, home)
            self.datums |= {one.name: datum for one in flight if one.item}
        self.photos: list[Photo] = []
        self.things = Things()

    def camera(self, recording: Recording, pose: Pose, size_wh: Size) -> PosedCamera:
        """The camera of one frame."""
        datum, xy = self.datums[recording.name], self.frame.to_xy(pose.latitude, pose.longitude)
        return PosedCamera(pose, size_wh, xy, datum.camera_height(pose), datum.error_m, self.terrain)


def _flight_of(recording: Recording) -> object:
    """Photos that put take-off at one height are of one flight."""
    pose = recording.poses[0]
    if not recording.size_wh or pose.altitude_m is None or pose.above_takeoff_m is None:
        return None if recording.size_wh else recording.name
    return round((pose.altitude_m - pose.above_takeoff_m) / 5)


@dataclass
class Survey:
    """The sites, the frames without a position (with a picture, if they show something), and the unreadable."""

    sites: list[FlightSite]
    unplaced: list[tuple[Result, str | None]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def metres_per_pixel(camera: PosedCamera) -> float | None:
    """At the picture's centre, or straight down if that is all that is known."""
    if camera.height_m is None:
        return None
    height_m = max(camera.height_m - float(camera.terrain.height_at(camera.xy)), 1)
    steepness = math.sin(math.radians(max(-(camera.pose.pitch_deg if camera.pose.pitch_deg is not None else -45), 10)))
    return height_m / steepness / (camera.pose.lens.focal * max(camera.size_wh))


def person_m(pose: Pose) -> float:
    """How large a standing adult looks: 1.7 m from the side, and 0.6 m from above."""
    tilt = math.radians(abs(45 if pose.pitch_deg is None else pose.pitch_deg))
    return max(1.7 * math.cos(tilt), 0.6)


def smallest_found_m(detector: Detector, camera: PosedCamera, detail: Detail) -> float | None:
    """The least size of person that a scan at this detail resolves."""
    step_m = metres_per_pixel(camera)
    scale = min(detector.working_size(camera.size_wh, detail)[0] / camera.size_wh[0], 1)
    return step_m and PERSON_PX * step_m / scale


def detail_for(detector: Detector, camera: PosedCamera | None) -> Detail:
    """The least that resolves a person; every pixel if none does; 2 where the height is unknown."""
    if camera is None or camera.height_m is None:
        return 2
    enough = (
        d for d in range(DEFAULT_DETAIL, 6) if (smallest_found_m(detector, camera, d) or 0) <= person_m(camera.pose)
    )
    return next(enough, "native")


def scan_flight(
    survey: Survey, recordings: Sequence[Recording], model: Model, detail: Detail | None, fps: float
) -> None:
    """Scan every photo and video, and fill in the survey."""
    site_of = {recording.name: site for site in survey.sites for recording in site.recordings}
    cameras: dict[tuple[str, float | None], PosedCamera] = {}
    shown = Counter[bool]()

    def located() -> Iterator[tuple[Detail, Shot]]:
        for recording in track([one for one in recordings if one.item], "Scanning"):
            size_wh = recording.size_wh
            for shot in shots(filter(None, [recording.item]), fps):
                try:
                    if isinstance(shot, Failure):
                        raise MediaError(shot.error)
                    size_wh = size_wh or shot.decode(lambda _: (16, 16)).size_wh
                except MediaError as error:
                    survey.failures.append(Failure(recording.name, str(error)))
                    break
                camera = None
                if pose := recording.flight and recording.flight.at(shot.time_s or 0):
                    camera = cameras[shot.name, shot.time_s] = site_of[recording.name].camera(recording, pose, size_wh)
                yield detail_for(model.detector, camera) if detail is None else detail, shot

    for chosen, run in itertools.groupby(located(), lambda entry: entry[0]):
        for seen in model.detector.detect((shot for _, shot in run), chosen, every_fire=True):
            if isinstance(seen, Failure):
                survey.failures.append(seen)
                continue
            result = seen.result
            if camera := cameras.pop((result.source, result.time_s), None):
                site, result = site_of[result.source], replace(result, heatmaps={})
                site.things.add(result, list(places_of(result, camera)), partial(_evidence, seen))
                smallest_m = smallest_found_m(model.detector, camera, chosen)
                site.photos.append(Photo(result, camera.pose, camera.xy, _footprint(camera), smallest_m, camera.limit))
            else:
                shown[FIRE in result.labels] += bool(result.labels)
                worth = result.labels and shown[FIRE in result.labels] <= _MOST_UNPLACED_PICTURES
                picture = thumbnail(annotate(seen.frame.pixels, result, longest_px=480)) if worth else None
                survey.unplaced.append((replace(result, heatmaps={}), picture))


def _footprint(camera: PosedCamera) -> shapely.Geometry | None:
    outline = np.zeros((0, 2)) if camera.limit else camera.footprint(FARTHEST_SEEN_M)
    parts = shapely.get_parts(shapely.make_valid(shapely.Polygon(outline), method="structure", keep_collapsed=False))
    return max((part for part in parts if part.area > 0), key=lambda part: part.area, default=None)


def _evidence(seen: Detection, region: Region) -> str:
    """The region in its surroundings."""
    pixels, size = seen.frame.pixels, np.array(seen.frame.pixels.shape[1::-1])
    box = np.reshape(region.box, (2, 2)) * size / seen.frame.size_wh
    window = np.multiply(_EVIDENCE_WH, min(max(*(1.6 * (box[1] - box[0]) / _EVIDENCE_WH), 0.6), *(size / _EVIDENCE_WH)))
    corner = np.clip(box.mean(axis=0) - window / 2, 0, np.maximum(size - window, 0))
    (x, y), (width, height) = corner.astype(int), np.ceil(window).astype(int)
    image = Image.fromarray(resize(pixels[y : y + height, x : x + width], _EVIDENCE_WH))
    outline = ((box - corner) * _EVIDENCE_WH / window).ravel().tolist()
    ImageDraw.Draw(image).rectangle(outline, outline=colour_of(region.label), width=2)
    return thumbnail(image)
