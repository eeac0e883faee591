import cv2
import numpy as np
import pytest

import emberwatch
from emberwatch.media.visibility import BLANK, COVERED, DAMAGED, DARK, NOISE, why_blind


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


def as_jpeg(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_COLOR)


@pytest.fixture
def ground():
    return cv2.resize(grain(100, 40, (60, 80, 3)), (640, 480))


@pytest.mark.parametrize(
    ("rows", "fill"),
    [(np.s_[96:], None), (np.s_[96:], 128), (np.s_[96:], (0, 135, 0)), (np.s_[:384], 130), (np.s_[:, 128:], 128)],
    ids=["smeared", "cut off", "green", "lost slices", "cut off and turned"],
)
def test_a_picture_that_is_four_fifths_lost_is_blind(ground, rows, fill):
    ground[rows] = fill or ground[96]
    assert [why_blind(ground), why_blind(as_jpeg(ground))] == [DAMAGED] * 2


@pytest.mark.parametrize(
    ("rows", "fill"),
    [
        (np.s_[:384], (110, 160, 230)),
        (np.s_[:384], 255),
        (np.s_[:384], 0),
        (np.s_[96:], 0),
        (np.s_[:384], np.linspace(136, 122, 384)[:, None, None]),
        (np.s_[96:], np.linspace(136, 122, 384)[:, None, None]),
        (np.s_[384:], 128),
    ],
    ids=["clear sky", "burnt-out sky", "night sky", "ground at night", "fog above", "fog below", "a fifth lost"],
)
def test_a_picture_that_is_mostly_even_is_seen(ground, rows, fill):
    ground[rows] = fill
    assert why_blind(as_jpeg(ground)) is None


def test_a_scan_reports_the_fire_in_what_is_left(drawn):
    (whole,) = emberwatch.scan(drawn["fire"])
    _, top, _, bottom = next(region.box for region in whole.regions if region.label == "flame")
    strip = drawn["fire"][top:bottom]
    picture = np.vstack([strip, np.full((4 * len(strip), *strip.shape[1:]), 128, np.uint8)])
    (result,) = emberwatch.scan(picture)
    assert (result.verdict, result.cannot_see) == ("fire", DAMAGED)
