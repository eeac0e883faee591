"""The one interface between a model and everything that uses it.

A detector takes frames, and gives a score and a map for each label, regions, and features for
adaptation. How it gets them is known only to `models`, and to the recipe that trains it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from emberwatch.core.results import Failure, Pixels, Result
from emberwatch.media.pictures import Frame
from emberwatch.media.resizing import Size
from emberwatch.media.sources import Shot
from emberwatch.models.adapter import Adapter
from emberwatch.models.detail import Detail
from emberwatch.models.points import Points

StagePoints = Mapping[int, Points]
"""Points by the number of the stage that they come from."""


@dataclass(frozen=True)
class Stage:
    """A part of a detector whose evidence of fire an adapter can correct.

    `columns` are the signs of fire among its `outputs`. `slopes` and `offsets` turn their raw logits
    into heights above the threshold. A fire that it is taught should end up `fire_margin` high.
    """

    outputs: int
    columns: Sequence[int]
    slopes: np.ndarray
    offsets: np.ndarray
    fire_margin: float
    judges_scene: bool

    def margins(self, points: Points, adapter: Adapter | None = None) -> np.ndarray:
        """How far above its threshold each point's strongest sign of fire is."""
        logits = points.corrected(adapter).logits
        heights = logits[:, self.columns] * self.slopes + self.offsets
        return heights.max(axis=1)


class FrameFeatures(Protocol):
    """What adaptation can read of one frame."""

    def points(self) -> StagePoints:
        """The few points that stand for the frame."""

    def marked(self, box: Sequence[float], *, fire: bool) -> StagePoints:
        """The points that teach that a box, in the frame's pixels, does or does not show fire."""


@dataclass(frozen=True)
class Detection:
    """A frame and its result. It has `features` if they were asked for and the frame could be judged."""

    shot: Shot
    frame: Frame
    result: Result
    features: FrameFeatures | None = None


class Adaptable(Protocol):
    """How a detector of fire is taught. Adaptation needs no more of a stage than what `Stage` says."""

    @property
    def stages(self) -> Mapping[int, Stage]:
        """The stages, by the numbers under which a model stores their adapters and memory."""

    @property
    def scene_stage(self) -> int:
        """The stage that gives one point for each frame, by which frames are compared."""

    def teaching(self, points: StagePoints, *, fire: bool, known: bool) -> StagePoints:
        """Those of a frame's points to which its label applies. A label of no fire is `known`, or else a guess."""

    def at_box(self, frame: Frame, box: Sequence[float]) -> StagePoints:
        """The points that judge a small thing in a box of `frame.pixels`. A detector may have none."""

    def may_change(self, points: StagePoints, added: Mapping[int, Adapter], *, alarm: bool) -> bool:
        """Whether more adapters could change a frame's verdict, which was `alarm`."""


class Detector(Protocol):
    """Finds a model's labels in frames. Any number of threads may use one."""

    def detect(
        self, shots: Iterable[Shot | Failure], detail: Detail, *, every_fire: bool = False, features: bool = False
    ) -> Iterator[Detection | Failure]:
        """Yield what each shot shows, in order. One that cannot be read gives a `Failure`.

        With `every_fire`, plain smoke in one place does not end the search for faint smoke in another.
        """

    def working_size(self, size_wh: Size, detail: Detail) -> Size:
        """The finest size at which it searches a picture of `size_wh`."""

    def decode_size(self, size_wh: Size, detail: Detail) -> Size:
        """The smallest decoded size that serves it."""

    def close_up(self, crops: Iterable[Pixels], label: str) -> float:
        """The calibrated logit of a label in small crops of one spot, of which the first is the likeliest.

        It is -inf, and no crop is drawn, if the detector cannot judge so small a thing.
        """

    @property
    def adaptable(self) -> Adaptable:
        """What adaptation needs of it."""
