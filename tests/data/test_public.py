import shutil
from collections import Counter

import numpy as np
import pytest
from fixtures import DATA, needs_data, run, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from emberwatch import data, load_dataset
from emberwatch.core.errors import DataError
from emberwatch.data.public import even_shares, find_public

LAYOUTS = {
    "bowfire": {
        "B/dataset/img/fire000.png": True,
        "B/dataset/img/not_fire000.png": False,
        "B/dataset/gt/fire000_gt.png": None,
        "B/train/fire001.png": None,
    },
    "firesense": {
        "fire_videos.1406/pos/posVideo1.868.avi": True,
        "fire_videos.1406/neg/negsVideo2.859.avi": False,
        "smoke_videos.1407/pos/testpos01.817.avi": None,
    },
    "mivia": {"x/fire1.avi": True, "x/FIRE14.AVI": True, "x/fire15.avi": False},
    "kmu": {
        "Indoor_outdoor(short_distance)flame/flame1.avi": True,
        "Indoor_outdoor(short_distance)smoke/smoke1.avi": False,
        "Wildfire_smoke/a.avi": False,
        "Smoke_flame_like_moving_object/a.avi": False,
    },
    "visifire": {"Demo/FireClips/a.avi": True, "Demo/SmokeClips/a.avi": False, "Demo/OtherClips/a.avi": False},
    "flame": {
        "Training/Training/Fire/f0.jpg": True,
        "Training/Training/Fire/f1.jpg": True,
        "Test/No_Fire/0.jpg": False,
    },
    "fd-dataset": {"train/fire/a.jpg": True, "test/no_fire/a.jpg": False, "challenging_test/fire/a.jpg": True},
    "figlib": {
        "20180728_FIRE_rm-w-mobo-c/1532815566_-00060.jpg": False,
        "20180728_FIRE_rm-w-mobo-c/1532815626_%2B00000.jpg": True,
        "20190101_Other_rm-w-mobo-c/1546300800_+00060.jpg": True,
    },
}


def noise(seed, side=64):
    return np.random.default_rng(seed).integers(256, size=(side, side, 3), dtype=np.uint8)


def lay_out(root, name, clip=None):
    for file, fire in LAYOUTS[name].items():
        (path := root / name / file).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() != ".avi":
            Image.fromarray(noise(0)).save(path)
        elif clip:
            shutil.copy(clip(fire), path)
        else:
            write_video(path, [noise(index) for index in range(12)], codec="mpeg4")
    return root / name


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_read_as_downloaded(name, tmp_path):
    root = lay_out(tmp_path, name)
    assert find_public(name, root) == {root / file: fire for file, fire in LAYOUTS[name].items() if fire is not None}
    dataset = data.import_public({name: root}, tmp_path / "out", per_class=6)
    assert load_dataset(tmp_path / "out") == dataset
    groups = {"figlib": 1, "flame": 2}.get(name, sum(fire is not None for fire in LAYOUTS[name].values()))
    assert len({sample.group for sample in dataset.samples}) == groups
    if name == "fd-dataset":
        assert (dataset.samples[0].domain, dataset.samples[0].split) == ("fd-dataset-challenging", "test")
    with pytest.raises(DataError, match="in the layout of"):
        find_public(name, tmp_path / "absent")


@needs_data
def test_fire_da_from_real_clips_is_even_and_repeatable(tmp_path):
    def clip(fire):
        return DATA / "clips" / ("fire/forest5.avi" if fire else "no_fire/red_jacket.avi")

    flags = [part for name in list(LAYOUTS)[:4] for part in (f"--{name}", lay_out(tmp_path, name, clip))]
    cut = tmp_path / "mivia/x/fire1.avi"
    cut.write_bytes(cut.read_bytes()[:200_000])
    for out in ("a", "b"):
        done = run("data", "fire-da", *flags, "--out", tmp_path / out, "--per-class", 12)
        assert done.returncode == 0 and "12 / 12" in done.stdout and "fire1.avi" in done.stderr
    first, second = (load_dataset(tmp_path / out).samples for out in "ab")
    assert [s.path.read_bytes() for s in first] == [s.path.read_bytes() for s in second]
    assert sorted(Counter(s.group for s in first if s.domain == "kmu").values()) == [4, 4, 4, 12]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8), st.integers(0, 200))
def test_frames_are_shared_as_evenly_as_the_clips_allow(lengths, total):
    shares = even_shares(lengths, total)
    assert sum(shares) == min(total, sum(lengths))
    assert all(
        share == length or max(shares) - 1 <= share < length for share, length in zip(shares, lengths, strict=True)
    )


def test_near_duplicates_are_removed_and_datasets_fuse(tmp_path):
    scenes = [Image.fromarray(noise(seed, 24)).resize((400, 300)) for seed in range(6)]
    copies = [scenes[0].resize((224, 224)), ImageOps.mirror(scenes[1]), scenes[2].crop((4, 3, 396, 297))]
    for name, images in (("source", scenes), ("target", copies)):
        for index, image in enumerate(images):
            (folder := tmp_path / name / ("fire" if index % 2 else "no_fire")).mkdir(parents=True, exist_ok=True)
            image.save(folder / f"{index}.jpg", quality=90 if name == "source" else 50)
    done = run("data", "dedupe", tmp_path / "source", tmp_path / "target", "--out", tmp_path / "clean")
    assert "Removed 3 of 6" in done.stderr
    assert sorted(sample.path.stem for sample in load_dataset(tmp_path / "clean").samples) == ["3", "4", "5"]
    fused = data.fuse([tmp_path / "clean", tmp_path / "target"], tmp_path / "fused")
    assert Counter(sample.domain for sample in fused.samples) == {"clean": 3, "target": 3}
    assert "| all " in run("data", "stats", tmp_path / "fused").stdout
