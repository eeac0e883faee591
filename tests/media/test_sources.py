import os

import numpy as np
import pytest

from emberwatch.core.errors import EmberwatchError
from emberwatch.media.sources import find_items


def test_folders_are_walked_in_natural_order_without_hidden_files_or_loops(tmp_path):
    for name in ("f10.JPG", "f2.jpg", "notes.txt", "._f2.jpg", "sub/a.mp4", ".cache/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert [os.path.relpath(item.name, tmp_path) for item in find_items(tmp_path)] == ["f2.jpg", "f10.JPG", "sub/a.mp4"]


def test_an_empty_folder_is_a_failure(tmp_path):
    (item,) = find_items(tmp_path)
    assert "no pictures" in item.content.error


def test_a_batch_is_many_pictures_and_a_reused_buffer_is_safe():
    batch = np.zeros((2, 8, 8, 3), np.uint8)
    items = list(find_items(batch))
    batch += 1
    assert [item.content.sum() for item in items] == [0, 0]


def test_a_foreign_type_is_a_wrong_call():
    with pytest.raises(EmberwatchError, match="not int"):
        list(find_items(3))
