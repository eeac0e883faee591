import numpy as np
import onnx
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image

import emberwatch
from emberwatch.core.errors import DataError, EmberwatchError
from emberwatch.data.drawing import draw_flame
from emberwatch.sample import draw_hills
from emberwatch.train.cascade import branches, patch_head
from emberwatch.train.loop import fit

BACKBONE = "test_vit.r160_in1k"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """The recipe fits twelve heads, and drawn pictures need no large batches."""
    monkeypatch.setattr(patch_head, "_BATCH", 8)


def thermal_name(index):
    return f"DJI_{index:04}_T.JPG"


@pytest.fixture
def manifest(tmp_path):
    """Forty pictures, whose names say that they are thermal."""
    rng, rows, boxes = np.random.default_rng(0), ["path,split,fire"], ["path,label,x0,y0,x1,y1"]
    for index in range(40):
        pixels = draw_hills(index, (440, 240))
        name = thermal_name(index)
        if index % 2:
            box = draw_flame(pixels, (int(rng.integers(60, 380)), 200), 70, rng)
            boxes.append(f"{name},fire,{','.join(map(str, box.xyxy))}")
        Image.fromarray(pixels).save(tmp_path / name)
        rows.append(f"{name},{'test' if index >= 30 else 'train'},{index % 2}")
    (tmp_path / "boxes.csv").write_text("\n".join(boxes))
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "labels.csv"


def attention_layers(graph, output):
    part = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(graph)).extract_model(["pixels"], [output])
    return sum(node.op_type == "Softmax" for node in part.graph.node)


def test_a_trained_model_scans_and_never_read_the_test_rows(manifest, tmp_path):
    torch.manual_seed(0)
    safetensors.torch.save_file(timm.create_model(BACKBONE).state_dict(), tmp_path / "weights.safetensors")
    test_picture = tmp_path / thermal_name(39)
    held = test_picture.read_bytes()
    test_picture.write_bytes(b"")
    options = {"backbone": BACKBONE, "weights": tmp_path / "weights.safetensors", "target": tmp_path / thermal_name(0)}
    with pytest.raises(DataError, match="is trained, but not adapted: adaptation needs at least 20"):
        emberwatch.train(manifest, tmp_path / "model", **options)
    model = emberwatch.load_model(tmp_path / "model")
    test_picture.write_bytes(held)
    record = emberwatch.evaluate(manifest, model=model.folder).to_record()
    assert (record["pictures"], record["labels"]) == (10, ["fire"])
    assert record["hamming_loss"] <= 0.1
    assert not list(tmp_path.glob(".emberwatch*"))
    assert b"site-packages" not in model.read("graph.onnx")
    assert model.spec.judges_thermal and not record["cannot_see"]
    graph = onnx.load_from_string(model.read("graph.onnx"))
    assert attention_layers(graph, "tokens") == 6
    assert attention_layers(graph, "tile_tokens") == 3  # A tile stops at half depth.


def test_a_label_is_not_added_from_thermal_pictures_to_a_model_of_visible_light(manifest, tmp_path):
    manifest.write_text(manifest.read_text().replace("fire", "deer"))
    (tmp_path / "boxes.csv").unlink()
    with pytest.raises(DataError, match="knows only visible light; train a new model without --add-to"):
        emberwatch.train(manifest, tmp_path / "model", add_to="bundled")


def test_faults_are_named_before_training(manifest, tmp_path):
    with pytest.raises(EmberwatchError, match="cannot load the weights"):
        emberwatch.train(manifest, tmp_path / "model", backbone=BACKBONE, weights=tmp_path / "missing.safetensors")
    (tmp_path / thermal_name(3)).write_bytes(b"")
    with pytest.raises(DataError, match=r"0003_T\.JPG: the file is empty"):
        emberwatch.train(manifest, tmp_path / "model")
    with pytest.raises(DataError, match=r"'fire' cannot be learnt.* without it"):
        emberwatch.train(
            emberwatch.load_dataset(manifest).where(lambda sample: sample.labels["fire"]), tmp_path / "model"
        )
    assert not (tmp_path / "model").exists()


def test_a_loss_that_is_not_finite_stops_training_by_name():
    network = torch.nn.Linear(1, 1)
    with pytest.raises(EmberwatchError, match="the box loss is inf at step 3"):
        fit(
            network,
            lambda step: {"box": network.bias.square().sum() / (2 - step.index)},
            torch.optim.SGD(network.parameters()),
            steps=5,
        )


def test_an_added_label_is_learnt_and_the_others_do_not_change(scenes, drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(branches, "_FEWEST_STEPS", 60)
    day = emberwatch.load_dataset(scenes).where(lambda sample: sample.domain == "day")
    few = day.where(lambda sample: int(sample.path.stem) < 24)
    dusk = [scenes.parent / "dusk" / f"{index}.jpg" for index in range(22)]
    model = emberwatch.train(few, tmp_path / "model", add_to="bundled", target=dusk)
    assert len(model.training()["folds"]) == 3 and model.spec.made["adapted"]
    assert not model.spec.judges_thermal
    assert model.labels == ("fire", "flame", "smoke", "building", "person", "vehicle")
    assert emberwatch.evaluate(day, model=model).to_record()["per_label"]["vehicle"]["accuracy"] > 0.9
    for before, after in zip(
        emberwatch.scan(drawn.values()), emberwatch.scan(drawn.values(), model=model), strict=True
    ):
        assert {name: after.scores[name] for name in before.scores} == pytest.approx(before.scores, abs=0.02)
        assert set(after.labels) - {"vehicle"} == set(before.labels)
