"""The manual's examples. Commands that need a camera, a download, a GPU or minutes are parsed but not run."""

import re
import shlex
import shutil

import pytest
import typer
from fixtures import ROOT, draw_scenes, write_video
from flights import write_photo, write_slope
from servers import jpeg, noisy
from typer.testing import CliRunner

from emberwatch import load_dataset
from emberwatch.adapt.corrections import Corrections
from emberwatch.cli.main import app
from emberwatch.watch.config import load_config

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = re.compile(r"demo|brief|evaluate|data (stats|dedupe|fuse)|watch .*--replay|scan (?!.*(--ray|cuda|--model))")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def workshop(scenes, drawn, tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAMERA_PASSWORD", "x")
    monkeypatch.setenv("WEBHOOK_TOKEN", "x")
    shutil.copytree(scenes.parent, "data")
    for folder in ("photos", "archive", "site/no_fire"):
        (tmp_path / folder).parent.mkdir(exist_ok=True)
        draw_scenes(tmp_path / folder, 2, seed=7)
    (tmp_path / "photo.jpg").write_bytes(jpeg(drawn["fire"]))
    write_video(tmp_path / "flight.mp4", [noisy(drawn["fire"][::4, ::4], seed) for seed in range(35)])
    write_photo(tmp_path / "card/a.jpg", drawn["fire"], pitch=-20, height_m=15)
    write_slope(tmp_path / "terrain.tif")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.stem)
def test_the_examples_work(page, workshop):
    lines = re.findall(r"(?:^|/bin/|-m )emberwatch (.*?)(?: > .*)?$", "".join(blocks(page, "sh")), re.MULTILINE)
    assert lines
    for line in lines:
        if RUNNABLE.match(line):
            done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
            assert done.exit_code == 0, f"{line}: {done.output}"
        else:
            command, words = typer.main.get_command(app), shlex.split(line)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context("emberwatch", words)
    for code in blocks(page, "python"):
        exec(code, {})
    for text in blocks(page, "toml"):
        (workshop / "cameras.toml").write_text(text)
        assert load_config(workshop / "cameras.toml").camera
    for text in blocks(page, "csv"):
        (table := workshop / ("marks.csv" if "time_s" in text else "data/example.csv")).write_text(text)
        assert Corrections(table, 1).files if "time_s" in text else load_dataset(table).samples


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings], anchor
