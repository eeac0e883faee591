"""From the logits of a frame's views to the frame's own."""

import numpy as np
from pydantic import BaseModel, ConfigDict

USUAL_TILES = 6
_CLOSER_SAY = 0.8


class Calibration(BaseModel):
    """One label's calibration. A frame's logit is the larger of what `whole` and `tile` give."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    slope: float = 1
    offset: float = 0
    tile_slope: float = 1
    tile_offset: float = 0
    crowding: float = 0
    """The multiple-comparison term: what a tile's logit must gain for each e-fold of tiles."""
    context: float = 0
    """How much a whole view that speaks against the label counts against its tiles."""
    gate: float | None = None
    """The raw logit from which a tile's peak gets a closer look; None for never."""

    def whole(self, logit: np.ndarray) -> np.ndarray:
        """The whole view's calibrated logit."""
        return self.slope * logit + self.offset

    def tile(self, logit: np.ndarray, whole_logit: np.ndarray, tiles: np.ndarray | int) -> np.ndarray:
        """The calibrated logit of the strongest among a frame's `tiles` tiles."""
        penalty = self.crowding * np.log(np.maximum(tiles / USUAL_TILES, 1))
        doubt = self.context * np.minimum(self.whole(whole_logit), 0)
        calibrated: np.ndarray = self.tile_slope * (logit - penalty + doubt) + self.tile_offset
        return calibrated

    def frame(self, whole_logit: np.ndarray, tile_logit: np.ndarray, closer_logit: np.ndarray) -> np.ndarray:
        """The logits of frames of the usual size, from raw ones. `tile_logit` is -inf for a frame with no tiles."""
        settled = through_gate(tile_logit, closer_logit, self.gate)
        return np.maximum(self.whole(whole_logit), self.tile(settled, whole_logit, USUAL_TILES))


CAUTIOUS_TILES = Calibration(tile_offset=-3, crowding=1)
"""For a model whose tiles' false alarms were never measured: a tile must be far surer than the whole view."""


def after_closer_look(tile_logit: np.ndarray, closer_logit: np.ndarray) -> np.ndarray:
    """A tile's raw logit once its peak has been seen closer."""
    return tile_logit + _CLOSER_SAY * (closer_logit - tile_logit)


def through_gate(tile_logit: np.ndarray, closer_logit: np.ndarray, gate: float | None) -> np.ndarray:
    """Tiles' raw logits, once those that pass the gate have been seen closer."""
    settled = tile_logit.copy()
    if gate is not None:
        passed = tile_logit >= gate
        settled[passed] = after_closer_look(tile_logit[passed], closer_logit[passed])
    return settled
