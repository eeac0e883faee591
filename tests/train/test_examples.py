from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from emberwatch.data.drawing import draw_plume
from emberwatch.data.labelled import Dataset, Sample
from emberwatch.models.tiled.tiling import Tiling
from emberwatch.sample import draw_hills
from emberwatch.train.cascade.examples import Examples, Kind

LABELS = ("fire", "flame", "smoke")


def outdoors(folder, size_wh, seed, *, smoke):
    pixels, rng = draw_hills(0, size_wh), np.random.default_rng(seed)
    sample = Sample(folder / "a.png", dict.fromkeys(LABELS, False), "")
    if smoke:
        box = draw_plume(pixels, (300, 350), 120, np.random.default_rng(4))
        sample = replace(sample, labels={"fire": True, "flame": False, "smoke": True}, boxes=(box,))
    Image.fromarray(pixels).save(sample.path)
    views = Examples(Dataset(LABELS, (sample,)), [0], Tiling(), rng).of(0)
    return [view for view in views if view.kind in (Kind.OUTDOORS, Kind.OUTDOORS_ZOOMED)]


@pytest.mark.parametrize("seed", range(4))
def test_distant_smoke_keeps_its_box_and_a_dirty_lens_is_no_smoke(seed, tmp_path):
    smoky, quiet = (outdoors(tmp_path, (640, 480), seed, smoke=smoke) for smoke in (True, False))
    assert len(smoky) == 6 and all(view.scene.cells("smoke", 16).max() == 1 for view in smoky)
    assert {view.scene.pixels.shape for view in smoky + quiet} == {(224, 224, 3)}
    wisps = [view for view in quiet if view.scene.boxes]
    assert 1 <= len(wisps) <= 2 and all(view.kind == Kind.OUTDOORS and view.scene.labels["fire"] for view in wisps)
    assert not any(view.scene.labels["fire"] for view in quiet if not view.scene.boxes)


def test_a_small_picture_is_not_made_smaller(tmp_path):
    assert not outdoors(tmp_path, (400, 300), 0, smoke=False)
