import json
import tempfile
import time
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from servers import jpeg, wait_for
from states import damage, fill, locked, released_state, save_camera, small_disk

import emberwatch
from emberwatch.core.results import Result
from emberwatch.watch import review, writer
from emberwatch.watch.review import Review
from emberwatch.watch.watch_store import WatchStore
from emberwatch.web.server import create_app

INCIDENT = f"/api/incidents/{'a' * 15}"


@pytest.fixture(scope="module")
def served():
    client = TestClient(create_app(model=emberwatch.load_model()), base_url="http://localhost")

    def point_at(folder):
        client.app.state.folder = folder
        return client

    return point_at


def reasons(api):
    reply = api.get("/health")
    assert reply.status_code == (200 if reply.json() == {"status": "ok"} else 503)
    return reply.json().get("reasons", [])


def test_a_mistyped_state_is_not_healthy_and_is_not_created(served, tmp_path):
    api = served(tmp_path / "mistyped")
    assert reasons(api) == ["no running watch reports to this state folder"]
    assert api.get("/api/cameras").json() == api.get("/api/incidents").json() == api.get("/api/briefs").json() == []
    assert api.get("/api/status").json()["cameras"] == {} and api.get("/metrics").status_code == 200
    assert api.put(f"{INCIDENT}/mark", json={"mark": "fire"}).status_code == 404
    assert not (tmp_path / "mistyped").exists()


def test_starting_is_healthy_for_a_minute_however_often_the_watch_restarts(served, tmp_path, monkeypatch):
    api, started = served(tmp_path), time.time()
    for after_s, kind, expected in (
        (0, "starting", []),
        (40, "starting", []),
        (80, "starting", ["1 camera still starting after 60 seconds"]),
        (90, "seeing", []),
        (200, "starting", []),
        (210, "blind", ["1 camera blind"]),
    ):
        monkeypatch.setattr(time, "time", lambda after_s=after_s: started + after_s)
        with closing(Review(tmp_path)) as store:
            save_camera(store, kind)
        assert reasons(api) == expected


def test_a_watch_that_cannot_store_shows_in_health_status_and_metrics(served, tmp_path, monkeypatch):
    for module, name in ((writer, "RETRY_S"), (writer, "_BUSY_TIMEOUT_S"), (review, "_BUSY_TIMEOUT_S")):
        monkeypatch.setattr(module, name, 0.05)
    api, cause = served(released_state(tmp_path)), "another program has locked state.sqlite"
    with closing(WatchStore(tmp_path)) as store:
        with locked(tmp_path):
            save_camera(store)
            wait_for(lambda: store.trouble)
            assert reasons(api) == [f"the state cannot be used: {cause}"]
            assert api.get("/api/status").json()["state_trouble"] == cause
            assert "emberwatch_state_trouble 1.0" in api.get("/metrics").text
            assert "the watch is running, but" in api.get("/api/cameras").json()[0]["reason"]
            reply = api.put(f"{INCIDENT}/mark", json={"mark": "fire"})
            assert reply.status_code == 503 and cause in reply.json()["detail"]
        wait_for(lambda: not store.trouble)
        save_camera(store)
        wait_for(lambda: not reasons(api))


@pytest.mark.parametrize("table", ["incidents", None])
def test_a_damaged_state_is_named_and_scans_go_on(table, served, tmp_path):
    api = served(released_state(tmp_path))
    damaged = damage(tmp_path, table)
    for path in ("/api/incidents", INCIDENT):
        reply = api.get(path)
        assert reply.status_code == 503 and "state.sqlite is damaged" in reply.json()["detail"]
    assert reasons(api) and api.post("/api/scan", files={"files": b"junk"}).json()[0]["verdict"] == "unreadable"
    assert (tmp_path / "state.sqlite").read_bytes() == damaged


def test_a_full_disk_is_named(served, tmp_path, monkeypatch):
    with small_disk(tmp_path / "disk") as disk:
        api = served(released_state(disk / "state"))
        monkeypatch.setattr(tempfile, "tempdir", str(disk))
        fill(disk)
        replies = [api.post("/api/scan", files={"files": bytes(size)}) for size in (10_000, 1_500_000)]
        replies += [api.post("/api/briefs", files={"files": bytes(10_000)}), api.get("/api/incidents")]
        for reply in replies:
            assert reply.status_code == 507 and reply.json()["detail"].endswith("disk is full")
        assert reasons(api) == ["the state cannot be used: the disk is full"]


def test_text_that_is_not_utf_8_is_spelt_out_in_every_reply(served, tmp_path):
    api = served(released_state(tmp_path))
    assert api.get(INCIDENT).json()["events"][0]["source"] == r"caf\udce9.jpg"
    with closing(Review(tmp_path)) as state:
        status = state.camera_status("north") | {"model": "caf\udce9", "later": "caf\udce9"}
        state.save_camera("north", status)
    (camera,) = api.get("/api/cameras").json()
    assert camera["model"] == camera["later"] == r"caf\udce9"
    for body in (b'{"mark": "\\udce9"}', b'{"mark": NaN}'):
        assert (
            api.put(f"{INCIDENT}/mark", content=body, headers={"Content-Type": "application/json"}).status_code == 422
        )
    assert api.put(f"{INCIDENT}/mark", content=b"\xff", headers={"Content-Type": "text/plain"}).status_code == 422


def test_typed_replies_are_the_stored_json(served, tmp_path):
    api = served(released_state(tmp_path))
    with closing(Review(tmp_path)) as state:
        assert api.get("/api/cameras").json() == state.cameras()
        assert api.get("/api/incidents").json() == state.incidents()
        assert api.get(INCIDENT).json() == json.loads(json.dumps(state.incident("a" * 15)).replace(r"\u", r"\\u"))


def test_a_scans_record_keeps_keys_that_its_type_does_not_name(served, drawn, tmp_path, monkeypatch):
    to_record = Result.to_record
    monkeypatch.setattr(Result, "to_record", lambda result: to_record(result) | {"later": [1]})
    (record,) = served(tmp_path).post("/api/scan", files={"files": jpeg(drawn["quiet"][::4, ::4])}).json()
    assert record["later"] == [1] and "cannot_see" not in record


def test_openapi_describes_every_json_reply(served, tmp_path):
    described = served(tmp_path).get("/openapi.json").json()
    for path, methods in described["paths"].items():
        for method in methods.values():
            for reply in method["responses"].values():
                schema = reply.get("content", {}).get("application/json", {}).get("schema")
                assert schema is None or "$ref" in json.dumps(schema), path
    assert "has_picture" in described["components"]["schemas"]["StoredEvent"]["required"]
