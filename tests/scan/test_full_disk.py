"""A limit on the size of files stands in for a full disk: writes fail part of the way through."""

import errno
import json
import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fixtures import write_video
from PIL import Image

import emberwatch
from emberwatch.core.results import Result
from emberwatch.report.folder import OutputFolder
from emberwatch.scan import job

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """An import under the limit would leave half a .pyc file."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@contextmanager
def room_for(size_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """A video and six pictures. They have thermal names, which spares the model."""
    folder = tmp_path_factory.mktemp("card")
    frames = np.random.default_rng(0).integers(256, size=(20, 240, 320, 3), dtype=np.uint8)
    write_video(folder / "DJI_0000_T.mp4", list(frames))
    for number in range(1, 7):
        Image.fromarray(frames[number]).save(folder / f"DJI_000{number}_T.jpg")
    return folder


def scan_without_room(card, size_bytes, message, **options):
    results = []
    with (
        pytest.raises(emberwatch.EmberwatchError, match=f"the scan ran to its end, but {message}"),
        room_for(size_bytes),
    ):
        results.extend(emberwatch.scan(card, **options))
    assert len(results) == 8 and results == list(emberwatch.scan(card))


@pytest.mark.parametrize("size_bytes", [0, 400, 20_000])
def test_an_output_folder_that_fills_up_loses_no_result_and_keeps_no_half_file(card, tmp_path, size_bytes):
    scan_without_room(card, size_bytes, "cannot write to", out=tmp_path)
    assert [path.name for path in (tmp_path / "annotated").iterdir()] == [".emberwatch-output"]
    assert not (tmp_path / "report.html").exists()
    assert all(json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines())


def test_a_disk_that_is_full_from_the_start_loses_no_result(card, tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "mkdir", no_room)
    scan_without_room(card, 0, "cannot write to .*: No space left", out=tmp_path / "out")


def test_the_report_says_what_is_missing(tmp_path):
    result = Result("a.jpg", None, 64, 48, {"fire": 0.9}, ("fire",), ())
    with OutputFolder(tmp_path, model_name="m", labels=("fire",), fps=1) as output, room_for(0):
        output.add(result)
        output.add(replace(result, source="b.jpg"))
    page = (tmp_path / "report.html").read_text()
    assert "copies and records are missing" in page and "b.jpg" in page and 'href="annotated' not in page


@pytest.mark.parametrize("size_bytes", [0, 30_000])
def test_a_journal_that_fills_up_loses_no_result_and_works_again_later(card, tmp_path, size_bytes):
    scan_without_room(card, size_bytes, "cannot save progress in", resume=tmp_path / "journal")
    assert list(emberwatch.scan(card, resume=tmp_path / "journal")) == list(emberwatch.scan(card))


def test_a_journal_on_a_full_disk_still_gives_what_it_holds(card, tmp_path, monkeypatch):
    list(emberwatch.scan(sorted(card.iterdir())[:-1], resume=tmp_path / "journal"))
    scanned = []
    scan_files = job.scan_files
    monkeypatch.setattr(job, "scan_files", lambda files, *rest: scanned.extend(files) or scan_files(files, *rest))
    scan_without_room(card, 0, "cannot save progress in", resume=tmp_path / "journal")
    assert scanned == [str(card / "DJI_0006_T.jpg")]
