import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.models.regions import find_regions
from emberwatch.models.tiled.calibration import Calibration
from emberwatch.models.tiled.tiling import Tiling

TILING = Tiling()
sizes = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@given(sizes, st.sampled_from([1, 2, "native"]))
def test_tiles_cover_each_level_and_overlap(size_wh, detail):
    for level in TILING.levels(size_wh, detail):
        seen = np.zeros(level.size_wh[::-1], np.uint8)
        for window in TILING.windows(level):
            assert seen[window].shape == (224, 224)
            seen[window] += 1
        assert (seen.min(), seen.max() > 1) == (1, True)


@given(st.tuples(st.integers(700, 9000), st.integers(700, 9000)))
def test_native_detail_ends_at_the_pictures_own_size(size_wh):
    assert np.abs(np.subtract(TILING.levels(size_wh, "native")[-1].size_wh, size_wh)).max() <= 120


def test_default_detail_costs_the_same_for_any_large_picture():
    assert {len(TILING.levels(size, 1)[0].corners_xy) for size in ((1280, 720), (4000, 3000), (3000, 4000))} == {6}
    assert TILING.levels((250, 250), "native") == TILING.levels((4000, 3000), 0) == []


@given(sizes, st.integers(0, 10**6))
def test_a_closer_look_lies_in_the_picture_and_holds_the_peak(size_wh, seed):
    rng = np.random.default_rng(seed)
    for level in TILING.levels(size_wh, 1):
        tile, grid = rng.integers(len(level.corners_xy)), rng.random((16, 16))
        x, y, width, height = TILING.around_peak(level, tile, grid, size_wh)
        row, column = divmod(grid.argmax(), 16)
        peak = (np.add(level.corners_xy[tile], (14 * column + 7, 14 * row + 7))) * np.divide(size_wh, level.size_wh)
        assert 0 <= x <= peak[0] + 1 and peak[0] - 1 <= x + width <= size_wh[0]
        assert 0 <= y <= peak[1] + 1 and peak[1] - 1 <= y + height <= size_wh[1]


def test_a_plume_across_a_seam_is_one_region():
    (level,) = TILING.levels((1280, 720), 1)
    grids = np.full((6, 1, 16, 16), -5, np.float32)
    grids[0, 0, 4:6, 12:] = 1
    grids[1, 0, 4:6, :4] = 2
    (region,) = find_regions("smoke", TILING.merge(level, grids)[0], level.size_wh, 0.5)
    assert (region.box, region.score) == ((168, 56, 266, 84), 0.8808)


def test_a_strong_region_stays_tight_and_hides_no_weak_one():
    logits = np.array([[1, 9, 1, -5, 0.5, -5, -0.5]], np.float32)
    assert [region.box for region in find_regions("smoke", logits, (70, 10), 0.5)] == [(10, 0, 20, 10), (40, 0, 50, 10)]


@given(sizes, st.integers(0, 10**6))
def test_regions_lie_in_the_picture_strongest_first(size_wh, seed):
    regions = find_regions("smoke", np.random.default_rng(seed).normal(-3, 3, (12, 17)), size_wh, 0.7)
    scores = [region.score for region in regions]
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 0.7
    for x0, y0, x1, y1 in (region.box for region in regions):
        assert 0 <= x0 < x1 <= size_wh[0] and 0 <= y0 < y1 <= size_wh[1]


def test_more_tiles_bring_no_more_false_alarms():
    calibration, rng = Calibration(tile_offset=-3, crowding=0.6), np.random.default_rng(0)
    rates = [
        np.mean(calibration.tile(rng.exponential(0.6, (20_000, tiles)).max(axis=1), np.zeros(1), tiles) > 0)
        for tiles in (6, 30, 400)
    ]
    assert 0.03 < min(rates) <= max(rates) < 0.05
