import os
import shutil
from contextlib import closing

import httpx
import pytest
from fixtures import run, write_video
from flights import write_photo
from playwright.sync_api import expect, sync_playwright
from servers import Program, jpeg, needs, noisy, wait_for

import emberwatch
from emberwatch.watch.review import Review
from emberwatch.watch.trouble import StateTrouble, flag_trouble

TOKEN, NAME = "a-long-enough-token", "<b>north</b>/1"


@pytest.fixture(scope="module")
def state(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "in").mkdir()
    for index in range(3):
        (folder / f"in/{index}.jpg").write_bytes(jpeg(noisy(drawn["fire"], index)))
    (folder / "w.toml").write_text(f'[[camera]]\nname = "{NAME}"\nsource = "in"')
    list(emberwatch.watch(config=folder / "w.toml", replay=True, state=folder / "state"))
    with closing(Review(folder / "state")) as review:
        review.db.execute("UPDATE cameras SET saved = saved - 60")
    return folder / "state"


def serving(state, *flags, **options):
    with Program.emberwatch("serve", "--port", 0, "--state", state, *flags, **options) as server:
        yield wait_for(lambda: server.err)[0].split()[-1]


@pytest.fixture(scope="module")
def api(state):
    for address in serving(state, "--max-upload-mb", 3):
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            yield client


@pytest.fixture(scope="module")
def guarded(state):
    yield from serving(state, env=os.environ | {"EMBERWATCH_TOKEN": TOKEN})


def test_uploads_give_the_records_of_a_scan(api, drawn, tmp_path):
    video = write_video(tmp_path / "a.mp4", [drawn["quiet"]] * 15)
    (tmp_path / "a.jpg").write_bytes(jpeg(drawn["fire"]))
    files = {"../a.mp4": video.read_bytes(), "a.jpg": jpeg(drawn["fire"]), "x/a.jpg": b"junk"}
    found = api.post("/api/scan?pictures=1", files=[("files", entry) for entry in files.items()]).json()
    assert [record["verdict"] for record in found] == ["no fire", "no fire", "fire", "unreadable"]
    assert set(found[2].pop("pictures")) == {"", *found[2]["scores"]} and "pictures" not in found[0]
    (expected,) = emberwatch.scan(tmp_path / "a.jpg")
    assert found[2] == expected.to_record() | {"source": "a.jpg", "verdict": "fire"}
    assert "detail must be" in api.post("/api/scan?detail=x", files={"files": b"1"}).json()["detail"]


def test_uploads_over_the_limit_are_refused(api):
    assert "limit of 3 MB" in api.post("/api/scan", files={"files": bytes(3_100_000)}).text
    start = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert api.post("/api/scan", content=iter([start, bytes(3_010_000)]), headers=headers).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.test"}],
)
def test_other_sites_pages_are_refused(api, headers):
    assert api.get("/api/incidents", headers=headers).status_code == 403 and api.get("/api/incidents").json()


def test_a_token_is_needed_off_loopback_and_is_checked(guarded):
    assert "needs a token" in run("serve", "--host", "0.0.0.0").stderr
    for token, status in ((TOKEN, 200), ("wrong", 401)):
        for path in ("api/cameras", "metrics", "openapi.json"):
            assert httpx.get(guarded + path, headers={"Authorization": f"Bearer {token}"}).status_code == status


def test_a_dead_watch_shows_in_health_and_metrics(api):
    assert api.get("/health").status_code == 503 and api.get("/api/cameras").json()[0]["status"] == "unwatched"
    metrics = api.get("/metrics").text
    assert f'seeing{{camera="{NAME}"}} 0.0' in metrics and f'frames_total{{camera="{NAME}"}} 3.0' in metrics
    assert "/api/incidents/{incident}/mark" in api.get("/openapi.json").json()["paths"]
    assert api.put("/api/zones", params={"camera": NAME, "view": 1}, json=[[0, 0, 9, 9]]).status_code == 422


@needs("chromium")
def test_the_console_on_a_phone(guarded, state, drawn, tmp_path):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page, requests, errors = browser.new_page(viewport={"width": 390, "height": 800}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=60_000)
        page.goto(guarded)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#banners")).to_contain_text(f"1 open incident: {NAME}")
        expect(page.locator("#banners")).to_contain_text("The watch is not running")
        for trouble, text in ((StateTrouble.FULL, "the disk is full"), (None, "The watch is not running")):
            flag_trouble(state, trouble)
            expect(page.locator("#banners")).to_contain_text(text)

        page.get_by_role("button", name="Ignore zones").click()
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 640)
        stage = page.locator(".stage")
        size = stage.bounding_box()
        stage.drag_to(
            stage, source_position={"x": 5, "y": 5}, target_position={"x": size["width"] / 2, "y": size["height"] / 4}
        )
        page.get_by_role("button", name="Save").click()
        expect(page.locator("dialog")).to_contain_text("Saved.")
        with closing(Review(state)) as review:
            assert review.zones(NAME)[1][0][2:] == pytest.approx([0.5, 0.25], abs=0.02)
        page.get_by_role("button", name="Close").click()

        page.get_by_role("link", name="Incidents").click()
        page.get_by_role("button", name="Review").click()
        page.get_by_role("button", name="False alarm").click()
        expect(page.locator("#page-incidents")).to_contain_text("Marked: false alarm")
        assert ".jpg,0," in (state / "corrections.csv").read_text()
        page.get_by_role("button", name="Close").click()

        photo = write_photo(tmp_path / "a.jpg", drawn["fire"], pitch=-20, height_m=15)
        page.get_by_role("link", name="Scan").click()
        page.locator("#scan-files").set_input_files(photo)
        before = page.locator("#scan-results img").get_attribute("src")
        page.get_by_role("button", name="smoke ").click()
        assert page.locator("#scan-results img").get_attribute("src") != before
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        page.get_by_role("link", name="Brief").click()
        page.get_by_label("Photos, videos and their subtitles").set_input_files(photo)
        page.get_by_role("button", name="Make the brief").click()
        expect(page.frame_locator("iframe").locator(".notice")).to_contain_text("Fire: detected in 1 of 1")
        assert not errors and all(url.startswith((guarded, "data:")) for url in requests)


def test_serve_says_at_the_start_that_no_watch_reports(tmp_path):
    with Program.emberwatch("serve", "--port", 0, "--state", tmp_path / "mistyped") as server:
        wait_for(lambda: "mistyped', which does not exist" in "".join(server.err))
