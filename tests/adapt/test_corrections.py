from types import SimpleNamespace

import numpy as np
import pytest

from emberwatch.adapt.corrections import Corrections, labelling_table
from emberwatch.core.errors import DataError
from emberwatch.media.sources import Shot

NAN = np.nan


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "a.mp4").touch()
    return [Shot(str(tmp_path / "a.mp4"), None, time_s) for time_s in (0, 1.001, 62, 1410)]


@pytest.fixture
def read(tmp_path, frames):
    def read(text, encoding="utf-8"):
        (tmp_path / "marks.csv").write_text(text, encoding)
        return Corrections(tmp_path / "marks.csv", 1)

    return read


@pytest.mark.parametrize(
    "header",
    [
        "path,time,fire",
        "Path,Time S,Fire",
        "File name,Time (s),Fire?",
        "video,time-sec,fire (1/0)",
        "path,Time [seconds],fire",
        "path,Time (h:mm:ss),fire",
    ],
)
def test_a_time_under_any_usual_heading_marks_one_frame(read, frames, header):
    np.testing.assert_equal(read(f"{header}\na.mp4,62,1").of(frames), [NAN, NAN, 1, NAN])


@pytest.mark.parametrize("cell", ["62", "62,2", "62.2 s", "1:02", "0:01:02,250"])
def test_a_time_may_be_seconds_or_a_clock(read, frames, cell):
    np.testing.assert_equal(read(f"path;time_s;fire\na.mp4;{cell};1").of(frames), [NAN, NAN, 1, NAN])


@pytest.mark.parametrize("corners", ["x0,y0,x1,y1", "X 0 (px),Y 0 (px),X 1 (px),Y 1 (px)", "x_min,y_min,x_max,y_max"])
def test_a_box_speaks_of_its_region_alone(read, frames, corners):
    corrections = read(f'path,time_s,fire,{corners}\na.mp4,0,0,"1,410",200.5,"1,620",390')
    assert [mark.box for mark in corrections.marks(frames[0])] == [(1410, 200.5, 1620, 390)]
    assert np.isnan(corrections.of(frames)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,frame,fire\na.mp4,120,1", "line 2: the column 'frame' is not understood, and its '120'"),
        ("path,time_ms,fire\na.mp4,2000,1", "the column 'time_ms' is not understood"),
        ("path,time_s,fire,box\na.mp4,0,0,10 20 30 40", "the column 'box' is not understood"),
        ("path,fire,\na.mp4,1,62", "the column 3 is not understood"),
        ("path,Time (min),fire\na.mp4,2,1", r"line 1: the column 'time \(min\)' is in 'min'; give it in seconds"),
        ("path,time,Time (s),fire\na.mp4,2,3,1", "both .* could be time_s"),
        ("path,time_s,fire\na.mp4,0:00:01:12,1", "expected seconds, or h:mm:ss"),
        ("path,fire,x1,y1,x2,y2\na.mp4,0,1,2,3,4", "the box has no x0"),
        ('path,fire,x0,y0,x1,y1\na.mp4,0,"1,410",200,"1,620",390', "line 2: x0 is '1,410', which could be 1410 or"),
    ],
)
def test_a_row_is_never_widened_or_misread_in_silence(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_remarks_and_row_numbers_are_ignored(read, frames):
    corrections = read(",path,fire,Checked by,My notes\n7,a.mp4,0,Ana,the flare on stack 2")
    np.testing.assert_equal(corrections.of(frames), [0, 0, 0, 0])


@pytest.mark.parametrize("marks", [{}, {",": ";", ".": ","}, {",": "\t", ".": ","}])
def test_the_list_to_label_reads_back_once_filled_in(read, frames, marks):
    text = labelling_table([SimpleNamespace(shot=frames[1]), SimpleNamespace(shot=frames[2])], [0.512, 0.4])
    filled = text.replace("0.512,", "0.512,1").replace(frames[0].name, "FILE")
    saved = filled.translate(str.maketrans(marks)).replace("FILE", frames[0].name)
    np.testing.assert_equal(read(saved, "utf-8-sig").of(frames), [NAN, 1, NAN, NAN])
