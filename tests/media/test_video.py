import os

import av
import numpy as np
import pytest
from fixtures import DATA, needs_data, write_video
from PIL import Image

from emberwatch.core.errors import MediaError
from emberwatch.media.pictures import full_size
from emberwatch.media.sampling import Sampler
from emberwatch.media.subtitle_track import read_subtitle_track
from emberwatch.media.video import read_video, recording_start, upright


def times(path, fps):
    return [time_s for time_s, _ in read_video(path, fps)]


def noise(count):
    return list(np.random.default_rng(0).integers(256, size=(count, 48, 64, 3), dtype=np.uint8))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_sampling_starts_at_zero_and_keeps_the_rate(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", noise(30), codec="mpeg4" if suffix == "avi" else "h264")
    assert times(path, 2) == [0, 0.5, 1, 1.5, 2, 2.5]


def test_a_variable_rate_uses_presentation_times(tmp_path):
    path = write_video(tmp_path / "a.mp4", noise(6), [0, 40, 80, 2500, 2540, 7000])
    assert times(path, 1) == [0, 2.5, 7]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_is_that_of_a_player(tmp_path, drawn, turns):
    upright = drawn["fire"][::4, ::4]
    stored = np.ascontiguousarray(np.rot90(upright, -turns))
    ((_, decode),) = read_video(write_video(tmp_path / "a.mp4", [stored] * 3, rotation=90 * turns), 1)
    frame = decode(full_size)
    assert frame.size_wh == (320, 180)
    assert np.abs(frame.pixels.astype(int) - upright).mean() < 6


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_cut_off_video_gives_its_frames_and_then_an_error(tmp_path, suffix):
    path = write_video(
        tmp_path / f"a.{suffix}", noise(60), options={"movflags": "faststart"} if suffix == "mp4" else None
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    read = []
    with pytest.raises(MediaError, match=r"ends early|cut off"):
        read.extend(read_video(path, 1))
    assert 2 <= len(read) <= 4


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_name_and_tags_that_are_not_utf8_do_no_harm(tmp_path, suffix):
    content = write_video(tmp_path / f"a.{suffix}", noise(20), codec="mpeg4").read_bytes()
    assert b"Lavf" in content
    path = tmp_path / os.fsdecode(b"for\xeat." + suffix.encode())
    path.write_bytes(content.replace(b"Lavf", b"\xe9t\xe9 "))
    assert times(path, 1) == [0, 1]
    assert recording_start(path) > 0 and read_subtitle_track(path) is None


def test_a_duration_tag_that_makes_no_sense_is_ignored(tmp_path):
    path = write_video(tmp_path / "a.mkv", noise(20))
    assert b"00:00:02.0" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"00:00:02.0", b"not known "))
    assert times(path, 1) == [0, 1]


def test_an_animated_gif_is_a_video(tmp_path):
    first, *rest = (Image.new("RGB", (64, 48), colour) for colour in ("red", "lime", "blue"))
    first.save(path := tmp_path / "a.gif", save_all=True, append_images=rest, duration=1000, loop=0)
    found = [(time_s, decode(full_size).pixels[0, 0].tolist()) for time_s, decode in read_video(path, 1)]
    assert found == [(0, [255, 0, 0]), (1, [0, 255, 0]), (2, [0, 0, 255])]


def test_too_thin_a_video_is_refused(tmp_path):
    with pytest.raises(MediaError, match="2×2000 is too thin"):
        next(read_video(write_video(tmp_path / "a.mp4", [np.zeros((2000, 2, 3), np.uint8)]), 1))


def test_whatever_pyav_raises_is_a_media_error(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", noise(3))
    ((_, decode),) = read_video(path, 1)
    with pytest.raises(MediaError):
        decode(lambda _: (0, 0))
    monkeypatch.setattr(av, "open", lambda: None)
    for read in (lambda path: times(path, 1), recording_start, read_subtitle_track):
        with pytest.raises(MediaError, match="TypeError"):
            read(path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "real.mp4", noise(3))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(MediaError, match="not a picture or video"):
        times(tmp_path / "list.mp4", 1)


@needs_data
def test_real_clips_read_to_their_end():
    clips = sorted(DATA.glob("clips/*/*.avi"))
    assert len(clips) == 7
    for clip in clips:
        found = times(clip, 1)
        assert [int(time_s) for time_s in found] == list(range(len(found)))


@pytest.mark.parametrize(
    ("codec", "suffix", "settings"),
    [
        ("h264", "mp4", "keyint=13:bframes=3"),
        ("h264", "mkv", "keyint=10:open-gop=1:b-adapt=0"),
        ("h264", "mp4", "keyint=20:intra-refresh=1"),
        ("h264", "mp4", "keyint=999:bframes=0"),
        ("hevc", "mp4", "keyint=12:open-gop=0:log-level=none"),
        ("hevc", "mp4", "keyint=12:b-adapt=0:open-gop=1:log-level=none"),
        ("hevc", "mkv", "keyint=25:open-gop=0:log-level=none"),
    ],
)
def test_decoding_only_what_is_needed_gives_the_very_same_frames(codec, suffix, settings, tmp_path):
    texture = np.random.default_rng(0).integers(256, size=(16, 130, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    with av.open(str(path := tmp_path / f"a.{suffix}"), "w") as container:
        options = {"x264-params" if codec == "h264" else "x265-params": settings}
        stream = container.add_stream(codec, 10, options)
        stream.codec_context.width = stream.codec_context.height = 64
        for step in range(400):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(texture[:, step : step + 64].copy())))
        container.mux(stream.encode())
    if "open-gop=1" in settings:  # As a tool that cuts without encoding leaves it.
        with av.open(str(path)) as whole, av.open(str(path := tmp_path / "cut.mkv"), "w") as cut:
            copy, packets = cut.add_stream_from_template(whole.streams.video[0]), list(whole.demux(video=0))[:-1]
            for packet in packets[[n for n, one in enumerate(packets) if one.is_keyframe][1] :]:
                packet.stream = copy
                cut.mux(packet)
    for fps in (0.028, 0.3, 1, 2.7, 7, 100):
        with av.open(str(path)) as container:
            every = Sampler(container.streams.video[0], fps).by_decoding_all(container.demux(video=0))
            expected = [(round(time_s, 3), upright(frame, 1, full_size).pixels.tobytes()) for time_s, frame in every]
        assert [(time_s, decode(full_size).pixels.tobytes()) for time_s, decode in read_video(path, fps)] == expected
