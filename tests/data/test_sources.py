import json

import pytest
from PIL import Image

from emberwatch import load_dataset
from emberwatch.core.errors import DataError
from emberwatch.data.saving import write_manifest

BOXES = {"a": [("Fire", 20, 10, 60, 50), ("Crown Fire", 0, 0, 200, 100)], "b": [("smoke", 100, 0, 200, 25)], "c": []}
NAMES = ["Fire", "smoke", "Crown Fire"]


def pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 100)).save(folder / name)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def yolo(root):
    pictures(root, *(f"images/val/{name}.jpg" for name in BOXES))
    write(root / "data.yaml", f"names: {NAMES}")
    write(root / "labels/val/a.txt", "0 0.2 0.3 0.2 0.4\n\n2 0 0 1 0 1 1 0 1\n")
    write(root / "labels/val/b.txt", "1 0,75 0,125 0,5 0,25")
    return root / "data.yaml"


def voc(root):
    pictures(root, *(f"JPEGImages/{name}.jpg" for name in BOXES), "SegmentationClass/a.png")
    write(root / "ImageSets/Main/val.txt", "a\nb\nc\n")
    box = (
        "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    for name, boxes in BOXES.items():
        things = "".join(box.format(*one) for one in boxes)
        write(root / f"Annotations/{name}.xml", f"<annotation><filename>old.jpg</filename>{things}</annotation>")
    return root


def coco(root):
    pictures(root, *(f"{split}2017/{name}.jpg" for name in BOXES for split in ("train", "val")))
    content = {
        "categories": [{"id": 7 + index, "name": name} for index, name in enumerate([*NAMES, "unused"])],
        "images": [{"id": name, "file_name": f"{name}.jpg"} for name in BOXES],
        "annotations": [
            {"image_id": name, "category_id": 7 + NAMES.index(label), "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for name, boxes in BOXES.items()
            for label, x0, y0, x1, y1 in boxes
        ],
    }
    write(root / "annotations/instances_val2017.json", json.dumps(content))
    return root / "annotations/instances_val2017.json"


def shown(dataset):
    return [sorted(name for name, value in sample.labels.items() if value) for sample in dataset.samples]


@pytest.mark.parametrize("form", [yolo, voc, coco])
def test_each_form_of_boxes_gives_the_same_dataset(form, tmp_path):
    dataset = load_dataset(form(tmp_path / "in"))
    assert dataset == load_dataset(tmp_path / "in") and dataset.labels == ("crown fire", "flame", "smoke")
    assert shown(dataset) == [["crown fire", "fire", "flame"], ["fire", "smoke"], []]
    assert {sample.split for sample in dataset.samples} == {"val"} and dataset.samples[2].labels["fire"] is False
    boxes = [(box.label, *box.xyxy) for sample in dataset.samples for box in sample.boxes]
    assert boxes == [("flame", 20, 10, 60, 50), ("crown fire", 0, 0, 200, 100), ("smoke", 100, 0, 200, 25)]
    assert load_dataset(write_manifest(dataset, tmp_path / "out")) == dataset


@pytest.mark.parametrize(
    ("form", "file", "text", "message"),
    [
        (yolo, "labels/val/b.txt", "\n9 0.5 0.5 0.1 0.1", r"b\.txt, line 2: 9.* no known class"),
        (yolo, "labels/val/b.txt", "0 50 50 10 10", "shares from 0 to 1"),
        (yolo, "data.yaml", "", "no data.yaml or classes.txt"),
        (voc, "Annotations/b.xml", "<annotation><object>", r"b\.xml: no element found"),
        (voc, "Annotations/d.xml", "<annotation/>", "there is no picture 'd'"),
        (voc, "Annotations/b.xml", "<annotation><object/></annotation>", r"b\.xml: could not convert"),
        (coco, "annotations/instances_val2017.json", '{"categories": []}', "'annotations' is missing"),
    ],
)
def test_a_fault_in_boxes_is_named(form, file, text, message, tmp_path):
    form(tmp_path)
    write(tmp_path / file, text)
    with pytest.raises(DataError, match=message):
        load_dataset(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("form", "name"), [(yolo, "data.yaml"), (voc, "a.xml"), (coco, "*.json")])
def test_a_class_keeps_its_name_in_unicode(form, name, encoding, tmp_path):
    form(tmp_path)
    (file,) = tmp_path.rglob(name)
    file.write_text(file.read_text().replace("Crown Fire", "€uro"), encoding)
    assert "€uro" in load_dataset(tmp_path).labels


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_xml_is_read_as_it_declares_unless_it_is_valid_utf8(encoding, tmp_path):
    file = voc(tmp_path) / "Annotations/a.xml"
    text = '<?xml version="1.0" encoding="windows-1251"?>' + file.read_text().replace("Crown Fire", "дым")
    file.write_text(text, encoding)
    assert "дым" in load_dataset(tmp_path).labels


def test_an_unreadable_picture_among_yolo_boxes_keeps_its_labels(tmp_path, caplog):
    clean = load_dataset(yolo(tmp_path))
    write(tmp_path / "images/val/b.jpg", "<html>")
    dataset = load_dataset(tmp_path)
    assert shown(dataset) == shown(clean) and not dataset.samples[1].boxes
    assert "b.jpg' are left out: not a picture" in caplog.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"Crown Fire, conifer"', "conifer", ""], [["conifer", "crown fire"], ["conifer"], []]),
        (["crown fire", "conifer", "none"], [["crown fire"], ["conifer"], []]),
        (["smoke person", "person", "no_fire"], [["fire", "person", "smoke"], ["person"], []]),
        (["fire|smoke", "smoke", ""], [["fire", "flame", "smoke"], ["fire", "smoke"], []]),
        (["\"['fire', 'vehicle']\"", "['vehicle']", "[]"], [["fire", "vehicle"], ["vehicle"], []]),
    ],
)
def test_tags(cells, expected, tmp_path):
    pictures(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    write(
        tmp_path / "t.csv", "File,Tags\n" + "".join(f"{n}.jpg,{cell}\n" for n, cell in zip("abc", cells, strict=True))
    )
    dataset = load_dataset(tmp_path / "t.csv")
    assert shown(dataset) == expected and not any(dataset.samples[2].labels[name] for name in dataset.labels)


def test_class_folders_with_any_names(tmp_path):
    pictures(tmp_path, "train/Fire/a.jpg", "train/Neutral/a.jpg", "train/Smoke/a.jpg", "test/vehicle/a.jpg")
    vehicle, flame, nothing, smoke = load_dataset(tmp_path).samples
    assert flame.labels == {"fire": True, "flame": True, "vehicle": False}
    assert smoke.labels == {"fire": True, "flame": False, "smoke": True, "vehicle": False}
    assert not any(nothing.labels.values()) and (vehicle.split, vehicle.labels["vehicle"]) == ("test", True)


def test_a_name_like_a_formula_stays_text_in_a_written_manifest(tmp_path):
    pictures(tmp_path, "=cmd/a.jpg", "other/b.jpg")
    dataset = load_dataset(tmp_path)
    text = write_manifest(dataset, tmp_path).read_text("utf-8-sig")
    assert not any(cell.startswith("=") for line in text.splitlines() for cell in line.split(","))
    assert [sample.path for sample in load_dataset(tmp_path).samples] == [sample.path for sample in dataset.samples]
