import cv2
import numpy as np
import pytest

from emberwatch.media.visibility import BLANK, COVERED, DARK, NOISE, why_blind


def grain(level, spread, shape=(480, 640, 3)):
    return np.random.default_rng(0).normal(level, spread, shape).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("level", "spread", "reason"), [(0, 0, DARK), (10, 6, DARK), (255, 0, BLANK), (128, 4, BLANK)])
@pytest.mark.parametrize("caption", ["", "CAM 3  2026-08-01 02:14:09"])
def test_an_even_picture_is_blind_whatever_the_camera_prints_on_it(level, spread, reason, caption):
    picture = grain(level, spread)
    cv2.putText(picture, caption, (8, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 0), 2)
    assert why_blind(picture) == reason


def test_static_and_a_covered_lens_are_blind(drawn):
    assert why_blind(grain(128, 70, (224, 224, 3))) == NOISE
    assert why_blind(cv2.GaussianBlur(drawn["quiet"], (0, 0), 60)) == COVERED


def test_a_dim_scene_one_lamp_and_rows_of_crops_are_seen(drawn):
    night, crops = grain(4, 3), grain(100, 10)
    cv2.circle(night, (300, 200), 4, (255, 200, 120), -1)
    crops[:, np.arange(640) % 16 < 8] += 80
    assert [why_blind(picture) for picture in (drawn["quiet"] // 3, night, crops)] == [None] * 3
