import numpy as np
import pytest

from emberwatch.core.errors import DataError
from emberwatch.data.folds import assign_folds
from emberwatch.data.labelled import Box, Dataset, Sample
from emberwatch.data.loading import load_dataset

CLEAN = "path,fire,flame,smoke,person\nin/forêt.jpg,1,1,,0\nin/b.jpg,0,,,1\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("forêt.jpg", "b.jpg"):
        (tmp_path / "in" / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return load_dataset(tmp_path / "labels.csv")

    return read


def test_empty_is_unknown_and_no_fire_means_no_flame_or_smoke(read):
    first, second = read(CLEAN).samples
    assert first.labels == {"fire": True, "flame": True, "person": False}
    assert second.labels == {"fire": False, "flame": False, "smoke": False, "person": True}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", ",checked\n").replace(",1,1", ",1E+00,1.0"), "utf-8"),
        ("My labels,,,,\n\n" + CLEAN.replace("path,fire", " Path , FIRE") + ",,,,\n\n", "utf-8-sig"),
        (CLEAN.replace(",", ";").replace(";1", ";WAHR").replace(";0", ";FALSCH").replace("path", "Image"), "cp1252"),
        (CLEAN.replace(",1", ",ИСТИНА").replace(",0", ",ЛОЖЬ"), "utf-8-sig"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(";1", ";TRUE").replace(";0", ";0,0").replace("/", "\\"), "utf-8"),
    ],
)
def test_a_spreadsheets_file_reads_like_the_clean_one(read, text, encoding):
    assert read(text, encoding) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "in/c.jpg,0,0,0,0", "line 4: there is no file 'in/c.jpg'"),
        (CLEAN.replace(",,1\n", ",,maybe\n"), "line 3: person is 'maybe'"),
        (CLEAN.replace("0,,,1", "0,1,,1"), "line 3: fire must be 1 exactly when"),
        (CLEAN + "in/b.jpg,1,1,1,1", "listed twice"),
        (CLEAN.replace("path", "name"), "no header row"),
        (CLEAN.replace("person", "smoke"), "'smoke' twice"),
        ("path,fire,Set\nin/b.jpg,0,Test", "line 2: the column 'set' has 'Test', .* rename it to split"),
        ("path,fire\n", "no labelled pictures"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_boxes_are_read_from_beside_the_manifest(read, tmp_path):
    (tmp_path / "boxes.csv").write_text("path;label;x0;y0;x1;y1\n./in/b.jpg;Person;1,5;2;30;40\n")
    assert read(CLEAN).samples[1].boxes == (Box("person", (1.5, 2, 30, 40)),)


def test_headings_are_read_as_people_type_them_and_labels_keep_their_names(read, tmp_path):
    (tmp_path / "boxes.csv").write_text('File Name,Class,X-0,Y-0,X-1 (px),Y-1\nin/b.jpg,€uro,"1,410",2.5,"1,620",40')
    header = "File-Name,Split (train/test),Group (camera),Crown_Fire,power-line (HV),€uro,Group?"
    dataset = read(f"{header}\nin/b.jpg,test,north,1,0,1,0")
    assert dataset.labels == ("crown_fire", "power-line (hv)", "€uro", "group?")
    (sample,) = dataset.samples
    assert (sample.split, sample.group) == ("test", "north")
    assert sample.boxes == (Box("€uro", (1410, 2.5, 1620, 40)),)


def test_accents_typed_in_either_way_name_one_file_and_one_group(read):
    first, second = read("path,group,fire\nin/fore\u0302t.jpg,Su\u0308d 1,1\nin/b.jpg,Süd\u00a01,0").samples
    assert (first.path.name, first.group) == ("forêt.jpg", second.group)


def test_boxes_that_fit_no_picture_or_label_are_named(read, tmp_path, caplog):
    (tmp_path / "boxes.csv").write_text("path,label,x0,y0,x1,y1\nin/b.jpg,persons,1,2,3,4\nb.jpg,person,1,2,3,4")
    read(CLEAN)
    assert "boxes of 'persons', which is not a label" in caplog.text
    assert f"do not exist, such as {str(tmp_path / 'b.jpg')!r}" in caplog.text


def test_class_folders(tmp_path):
    for name in ("Test/Fire/a.jpg", "Training/No_Fire/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert [(s.labels, s.split) for s in load_dataset(tmp_path).samples] == [
        ({"fire": True}, "test"),
        ({"fire": False}, "train"),
    ]


def test_folds_keep_groups_whole_and_share_the_classes():
    samples = tuple(Sample(None, {"fire": index % 4 == 0}, f"g{index % 24}") for index in range(120))
    folds = assign_folds(dataset := Dataset(("fire",), samples), 3)
    assert all(len(set(folds[start::24])) == 1 for start in range(24))
    assert np.bincount(folds, dataset.truth("fire")).tolist() == [10, 10, 10]
