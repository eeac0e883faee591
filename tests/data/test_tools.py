import os
import subprocess
import sys

import pytest
from PIL import Image

from emberwatch import data
from emberwatch.core.errors import DataError
from emberwatch.data.decoding import decode_all
from emberwatch.media.sources import Shot


@pytest.fixture
def folders(tmp_path):
    for name in ("fire", "no_fire"):
        (tmp_path / "in" / name).mkdir(parents=True)
        Image.new("RGB", (1, 1)).save(tmp_path / "in" / name / "dot.png")
    return tmp_path / "in"


def test_dedupe_names_every_unreadable_picture(folders, tmp_path):
    (folders / "fire/a.jpg").touch()
    (folders / "no_fire/b.jpg").write_text("<html>")
    with pytest.raises(DataError, match=r"2 of the pictures cannot be read: .*a\.jpg: the file is empty; .*b\.jpg"):
        data.dedupe(folders, folders, tmp_path / "out")


def test_whatever_a_decoder_raises_names_the_picture():
    def decode(need):
        raise TypeError

    with pytest.raises(DataError, match=r"odd\.jpg: it cannot be decoded"):
        list(decode_all([Shot("odd.jpg", decode)], (8, 8)))


def test_a_name_that_no_table_can_hold_is_refused_before_anything_is_written(folders, tmp_path):
    (folders / "fire/dot.png").rename(folders / "fire" / os.fsdecode(b"for\xeat.png"))
    with pytest.raises(DataError, match=r"rename its file or folder: .*fire/for\\udceat\.png"):
        data.fuse([folders], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_tools_load_only_when_they_are_used():
    code = (
        "import sys, emberwatch, emberwatch.cli.main\n"
        "emberwatch.scan\n"
        "assert 'emberwatch.data' not in sys.modules\n"
        "emberwatch.data\n"
        "import emberwatch.data.drawing\n"
        "assert 'emberwatch.data.tools' not in sys.modules\n"
        "from emberwatch import data\n"
        "from emberwatch.data import dedupe, import_public, statistics\n"
        "assert emberwatch.data.fuse is data.fuse\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
