import json
import shutil

import pytest

import emberwatch
from emberwatch.core.errors import EmberwatchError, ModelError
from emberwatch.models.model import BUNDLED, GRAPH, MEMORY, load_model, save_model
from emberwatch.models.spec import SPEC


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "model")


def test_the_bundled_model_is_small_and_has_every_label():
    assert load_model().labels == ("fire", "flame", "smoke", "building", "person")
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) <= 35e6
    assert (BUNDLED / MEMORY).stat().st_size <= 5e6


def test_a_model_of_format_1_opens_and_answers_the_same(copy, drawn):
    released = ("name", "outputs", "tiling", "branched", "calibration", "thresholds", "made", "sha256")
    spec = json.loads((copy / SPEC).read_text())
    (copy / SPEC).write_text(json.dumps({"format_version": 1} | {key: spec[key] for key in released}))
    assert list(emberwatch.scan(drawn["fire"], model=copy)) == list(emberwatch.scan(drawn["fire"]))


def test_damaged_weights_are_refused(copy):
    content = bytearray((copy / GRAPH).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / GRAPH).write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        load_model(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade"),
        ({"thresholds": {"flame": 0.5}}, "must each name"),
        ({"outputs": 3}, "outputs"),
    ],
)
def test_a_bad_description_names_its_fault(copy, change, message):
    (copy / SPEC).write_text(json.dumps(json.loads((copy / SPEC).read_text()) | change))
    with pytest.raises(ModelError, match=message):
        load_model(copy)


def test_saving_replaces_nothing_and_leaves_no_half(copy, tmp_path):
    spec = load_model().spec
    with pytest.raises(EmberwatchError, match="exists already"):
        save_model(copy, spec, {})
    with pytest.raises(OSError, match="No such file"):
        save_model(tmp_path / "new", spec, {GRAPH: b"graph", "no/such/folder": b""})
    assert list(tmp_path.iterdir()) == [copy]
