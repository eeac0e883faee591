"""Surveying a site's footage: each frame's result, and the few features that adaptation needs of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from emberwatch.core.errors import MediaError
from emberwatch.core.labels import FIRE
from emberwatch.core.results import Failure, Result
from emberwatch.media.jpeg import from_jpeg, to_jpeg
from emberwatch.media.pictures import Frame
from emberwatch.media.sources import Shot
from emberwatch.models.detail import DEFAULT_DETAIL
from emberwatch.models.detector import Detection, StagePoints
from emberwatch.models.model import Model
from emberwatch.models.points import Points

MAX_FRAMES = 3000
"""Longer footage is thinned evenly."""


@dataclass(frozen=True)
class Mark:
    """An operator's word on one region of a frame. It says nothing of the rest."""

    box: tuple[float, float, float, float]
    fire: bool


@dataclass(frozen=True)
class SiteFrame:
    """One frame as the starting model sees it. `scene` is the one point that stands for all of it."""

    shot: Shot
    result: Result
    scene: Points
    points: StagePoints
    marked: Mapping[Mark, StagePoints] = field(default_factory=dict)

    @property
    def alarm(self) -> bool:
        """Whether the starting model says fire."""
        return FIRE in self.result.labels


def survey(
    model: Model,
    shots: Iterable[Shot | Failure],
    must_keep: Callable[[Shot], bool] = lambda _: False,
    marks: Callable[[Shot], Iterable[Mark]] = lambda _: (),
) -> tuple[list[SiteFrame], list[Failure]]:
    """Look at the footage once. Each time there are too many frames, every other one is dropped."""
    frames: list[SiteFrame] = []
    failures, stride = [], 1

    def thinned() -> Iterator[Shot | Failure]:
        for index, shot in enumerate(shots):
            if isinstance(shot, Failure) or index % stride == 0 or must_keep(shot):
                yield shot

    for seen in model.detector.detect(thinned(), DEFAULT_DETAIL, features=True):
        if isinstance(seen, Failure):
            failures.append(seen)
            continue
        if seen.features is None:
            failures.append(Failure(seen.shot.name, str(seen.result.cannot_see)))
            continue
        points = seen.features.points()
        marked = {mark: seen.features.marked(mark.box, fire=mark.fire) for mark in marks(seen.shot)}
        scene = points[model.detector.adaptable.scene_stage]
        frames.append(SiteFrame(_lasting(seen), replace(seen.result, heatmaps={}), scene, points, marked))
        if len(frames) > MAX_FRAMES and len(
            kept := [f for i, f in enumerate(frames) if i % 2 == 0 or must_keep(f.shot)]
        ) < 0.75 * len(frames):
            frames, stride = kept, stride * 2
    return frames, failures


def rescan(model: Model, shots: Sequence[Shot]) -> list[Result]:
    """Scan frames that the survey has read before."""
    results = []
    for seen in model.detector.detect(shots, DEFAULT_DETAIL, features=True):
        if isinstance(seen, Failure):
            raise MediaError(f"{seen.source} changed while it was in use: {seen.error}")
        results.append(replace(seen.result, heatmaps={}))
    return results


def _lasting(seen: Detection) -> Shot:
    """A picture can be read again from its file. A video's frame is kept as a JPEG, a twentieth of its size."""
    if seen.shot.time_s is None:
        return seen.shot
    packed = to_jpeg(seen.frame.pixels, 95)
    size_wh, modality = seen.frame.size_wh, seen.frame.modality
    return replace(seen.shot, decode=lambda _: Frame(from_jpeg(packed), size_wh, modality))
