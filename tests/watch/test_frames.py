from dataclasses import replace
from functools import partial

import cv2
import numpy as np

import emberwatch
from emberwatch.media.pictures import from_memory
from emberwatch.sample import draw_hills
from emberwatch.watch.captures import Capture
from emberwatch.watch.frames import look_at

PLAIN, FAINT = (255, 0, 255), (0, 255, 0)


class TwoPlumes:
    """One colour is smoke in any view. The other is only a suspicion until it is seen closer."""

    def run(self, view, outputs):
        evidence = np.full((4, 16, 16), -8, np.float32)
        for colour, logit in ((FAINT, 8 if outputs[0].startswith("closer") else -1), (PLAIN, 8)):
            mask = (np.abs(view.astype(int) - colour).sum(2) < 60).astype("f")
            evidence[1, cv2.resize(mask, (16, 16), interpolation=cv2.INTER_AREA) > 0.3] = logit
        return [evidence.max((1, 2)), evidence]


def test_plain_smoke_does_not_hide_a_faint_plume_elsewhere():
    pixels, model = draw_hills(0, (1280, 720)), replace(emberwatch.load_model(), graph=TwoPlumes())
    pixels[500:600, 1100:1200], pixels[200:240, 150:190] = PLAIN, FAINT
    regions = look_at(Capture(0, partial(from_memory, pixels)), model, 1).result.regions
    assert sorted(round(region.box[0], -2) for region in regions) in ([100, 1100], [200, 1100])
