import numpy as np
import pytest

from emberwatch.data.drawing import draw_flame, draw_plume, find_ground


@pytest.mark.parametrize("draw", [draw_flame, draw_plume])
def test_the_box_holds_what_was_drawn_and_nothing_is_drawn_without_one(drawn, draw):
    clean, rng, boxes = drawn["quiet"][::2, ::2], np.random.default_rng(0), 0
    for _ in range(30):
        pixels = clean.copy()
        box = draw(pixels, tuple(rng.integers((640, 360))), rng.uniform(10, 200), rng)
        change = np.abs(pixels.astype(int) - clean).max(axis=2)
        if box:
            x0, y0, x1, y1 = box.xyxy
            assert change[y0:y1, x0:x1].sum() > 0.5 * change.sum() > 0
            boxes += 1
        else:
            assert not change.any()
    assert boxes > 10


def test_fires_stand_on_the_ground(drawn):
    rng = np.random.default_rng(0)
    assert np.mean([find_ground(drawn["quiet"], rng)[1] > 240 for _ in range(100)]) > 0.95
