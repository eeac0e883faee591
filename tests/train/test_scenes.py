import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.data.labelled import Box, Sample
from emberwatch.train.cascade.scenes import Scene


def scene_with_flame(x, y):
    pixels = np.zeros((200, 300, 3), np.uint8)
    pixels[y : y + 30, x : x + 20] = 255
    labels = {"fire": True, "flame": True, "building": True, "person": False}
    return Scene.of(Sample(None, labels, "", boxes=(Box("flame", (x, y, x + 20, y + 30)),)), pixels, (300, 200))


@given(st.integers(0, 280), st.integers(0, 170), st.integers(0, 150), st.integers(0, 50))
def test_boxes_and_labels_follow_the_pixels(x, y, left, top):
    view = scene_with_flame(x, y).flipped().cropped(left, top, 150, 150).resized((224, 224))
    rows, columns = np.nonzero(view.pixels[..., 0] > 127)
    if len(rows):
        (box,) = view.boxes
        assert np.abs(np.subtract(box.xyxy, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))).max() < 1.5
        assert view.cells("flame", 16)[int(rows.mean()) // 14, int(columns.mean()) // 14] > 0
        assert view.labels.get("flame") is not False
    else:
        assert view.labels["flame"] is False and not view.cells("flame", 16).any()
    assert view.labels["person"] is False and "building" not in view.labels
    assert np.isnan(view.cells("building", 16)).all()


def test_a_pasted_piece_brings_its_box_and_its_unknowns():
    ground = Scene.of(Sample(None, {"flame": False, "smoke": False}, ""), np.zeros((400, 400, 3), np.uint8), (400, 400))
    view = ground.pasted(scene_with_flame(10, 10), 50, 100)
    assert view.boxes == (Box("flame", (60, 110, 80, 140)),)
    assert view.labels["flame"] is True and "smoke" not in view.labels
