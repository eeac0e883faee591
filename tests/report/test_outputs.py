import csv
from dataclasses import replace

import numpy as np
from PIL import Image

from emberwatch.core.results import Failure, Region, Result
from emberwatch.report.annotation import annotate, colour_of
from emberwatch.report.lines import Format, lines
from emberwatch.report.summary import MAX_CARDS, Summary, Timeline

QUIET = Result("a.jpg", None, 400, 200, {"fire": 0.1}, (), ())
FIRE = replace(QUIET, scores={"fire": 0.6}, labels=("fire",))


def test_names_stay_text_in_a_spreadsheet_and_on_a_terminal():
    hostile = replace(QUIET, source="=1+1,\x1b[2J\n.jpg")
    style = lines(Format.CSV, ["fire"])
    rows = list(csv.DictReader([style.header, style.line(hostile), style.line(Failure("b", "gone"))]))
    assert rows[0]["source"] == "'=1+1,\\x1b[2J\\n.jpg"
    assert (rows[1]["verdict"], rows[1]["fire"], rows[1]["error"]) == ("unreadable", "", "gone")
    assert lines(Format.TABLE, ["fire"]).line(hostile)[:-1].isprintable()


def test_only_a_model_that_looked_says_no_fire():
    blind, other = replace(QUIET, cannot_see="black"), replace(QUIET, scores={"vehicle": 0.1})
    assert [result.verdict for result in (QUIET, blind, other)] == ["no fire", "cannot see", "fire not checked"]


def test_the_most_urgent_come_first_and_keep_their_pictures():
    summary, image = Summary(), Image.new("RGB", (8, 8))
    urgent = [
        replace(FIRE, labels=("fire", "person")),
        replace(FIRE, scores={"fire": 0.99}),
        FIRE,
        replace(QUIET, cannot_see="black"),
    ]
    for result in [QUIET] * (MAX_CARDS + 5) + urgent[::-1]:
        summary.add(result, image, "")
    assert [entry.result for entry in summary.entries[:4]] == urgent
    assert [bool(entry.picture) for entry in summary.entries] == [True] * MAX_CARDS + [False] * 9


def test_a_long_timeline_stays_small_and_keeps_one_frame_of_fire():
    timeline = Timeline()
    for second in range(10_000):
        timeline.add(FIRE if second == 1234 else QUIET, second)
    (start,) = [bar[0] for bar in timeline.bars if bar[2] == "fire"]
    assert len(timeline.bars) <= 400 and 1234 - 50 <= start <= 1234 == timeline.first_fire_s


def test_a_box_is_drawn_in_place_on_a_reduced_picture():
    result = replace(FIRE, regions=(Region("smoke", 0.9, (200, 100, 360, 180)),))
    image = annotate(np.zeros((100, 200, 3), np.uint8), result)
    assert [image.getpixel(point) for point in ((100, 70), (140, 70))] == [colour_of("smoke"), (0, 0, 0)]
