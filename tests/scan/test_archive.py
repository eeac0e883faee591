import json
import os
import signal
from pathlib import Path

import pytest
from fixtures import records, run, write_video
from PIL import Image
from servers import Program, wait_for

import emberwatch
from emberwatch.core.errors import EmberwatchError
from emberwatch.models import cuda
from emberwatch.sample import draw_hills
from emberwatch.scan import job


@pytest.fixture(scope="module")
def archive(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for index in range(48):
        Image.fromarray(drawn["fire" if index % 7 else "quiet"][index:, 2 * index :]).save(folder / f"{index}.jpg")
    write_video(folder / "5-clip.mp4", [draw_hills(0, (320, 240))] * 25)
    (folder / "6-empty.jpg").touch()
    return folder


@pytest.fixture(scope="module")
def expected(archive):
    return [result.to_record() for result in emberwatch.scan(archive)]


def test_a_killed_scan_resumes_and_repeats_only_what_it_must(archive, expected, tmp_path, monkeypatch):
    with Program.emberwatch("scan", archive, "--format", "jsonl", "--resume", tmp_path / "j") as first:
        wait_for(lambda: len(first.out) > 24)
    scanned, scan_files = [], job.scan_files
    monkeypatch.setattr(job, "scan_files", lambda files, *rest: scanned.extend(files) or scan_files(files, *rest))
    os.utime(archive / "1.jpg")
    assert [result.to_record() for result in emberwatch.scan(archive, resume=tmp_path / "j")] == expected
    assert [Path(file).name for file in scanned[:2]] == ["1.jpg", "6-empty.jpg"] and len(scanned) < 30
    scanned.clear()
    list(emberwatch.scan([archive / "2.jpg"] * 2, resume=tmp_path / "j", detail=0, out=tmp_path / "out"))
    assert len(scanned) == 1 and len(list(tmp_path.glob("out/annotated/*.jpg"))) == 2


def test_another_file_is_never_taken_for_a_journal(archive, tmp_path):
    (tmp_path / "notes").write_text("mine")
    done = run("scan", archive / "1.jpg", "--resume", tmp_path / "notes")
    assert (
        done.returncode == 2
        and "cannot be used to resume" in done.stderr
        and (tmp_path / "notes").read_text() == "mine"
    )


def children(pid):
    return [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]


def descendants(pid):
    return [one for child in children(pid) for one in (child, *descendants(child))]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finding the workers needs Linux")
def test_a_cluster_that_loses_a_worker_gives_the_local_records(archive, expected, tmp_path):
    def workers():
        try:
            return [p for p in descendants(scan.process.pid) if b"_Scanner" in Path(f"/proc/{p}/cmdline").read_bytes()]
        except OSError:
            return []

    call = ("scan", archive, "--format", "jsonl", "--resume", tmp_path / "j")
    with Program.emberwatch(*call, "--ray", "local") as scan:
        victim = wait_for(lambda: scan.out and len(found := workers()) >= 2 and found[0], "two workers", 180)
        assert len(scan.out) < len(expected) - 10
        started = b" ".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children(scan.process.pid))
        assert b"--node-ip-address=127.0.0.1" in started and b"UsageStatsHead" not in started
        os.kill(victim, signal.SIGKILL)
        assert scan.process.wait(240) == 1
        assert list(map(json.loads, wait_for(lambda: len(scan.out) >= len(expected) and scan.out))) == expected
    assert records(run(*call)) == expected


def test_onnx_runtime_gives_the_cpus_answers(drawn, monkeypatch):
    """On a GPU if there is one; otherwise the same code runs on ONNX Runtime's CPU provider."""
    if cuda.PROVIDER not in cuda.onnxruntime.get_available_providers():
        with pytest.raises(EmberwatchError, match="needs an NVIDIA GPU"):
            emberwatch.load_model(device="cuda")
        monkeypatch.setattr(cuda, "PROVIDER", "CPUExecutionProvider")
    for ours, theirs in zip(
        emberwatch.scan(drawn.values()), emberwatch.scan(drawn.values(), device="cuda"), strict=True
    ):
        assert theirs.verdict == ours.verdict and theirs.scores == pytest.approx(ours.scores, abs=0.1)
