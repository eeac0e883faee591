import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emberwatch.core.errors import DataError
from emberwatch.data.folds import assign_folds
from emberwatch.data.labelled import Box, Dataset, Sample
from emberwatch.data.loading import load_dataset
from emberwatch.data.tables import read_table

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
        ("path,fire\n", "no labelled pictures"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_boxes_are_read_from_beside_the_manifest(read, tmp_path):
    (tmp_path / "boxes.csv").write_text("path;label;x0;y0;x1;y1\n./in/b.jpg;Person;1,5;2;30;40\n")
    assert read(CLEAN).samples[1].boxes == (Box("person", (1.5, 2, 30, 40)),)


def test_class_folders(tmp_path):
    for name in ("Test/Fire/a.jpg", "Training/No_Fire/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert [(s.labels, s.split) for s in load_dataset(tmp_path).samples] == [
        ({"fire": True}, "test"),
        ({"fire": False}, "train"),
    ]


@given(st.lists(st.text('ab ,;"é', min_size=1).map(lambda text: f"x{text}x"), min_size=1), st.sampled_from(",;\t"))
def test_any_quoted_cell_comes_back(tmp_path_factory, cells, separator):
    quoted = (f'"{cell.replace(chr(34), 2 * chr(34))}"{separator}1' for cell in cells)
    (path := tmp_path_factory.mktemp("table") / "a.csv").write_text(
        "\n".join([f"path{separator}fire", *quoted]), "utf-8"
    )
    assert [row["path"] for _, row in read_table(path, {"path"})] == cells


def test_folds_keep_groups_whole_and_share_the_classes():
    samples = tuple(Sample(None, {"fire": index % 4 == 0}, f"g{index % 24}") for index in range(120))
    folds = assign_folds(dataset := Dataset(("fire",), samples), 3)
    assert all(len(set(folds[start::24])) == 1 for start in range(24))
    assert np.bincount(folds, dataset.truth("fire")).tolist() == [10, 10, 10]
