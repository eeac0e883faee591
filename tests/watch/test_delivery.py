import json
import threading
from contextlib import closing, contextmanager

from servers import Program, free_port, http_server, listens, needs, wait_for

from emberwatch.watch.config import Config
from emberwatch.watch.delivery import deliver, receivers_of
from emberwatch.watch.events import Event
from emberwatch.watch.store import Store


@contextmanager
def delivering(folder, **settings):
    ((name, receiver),) = receivers_of(Config(camera=[{"name": "a", "source": folder}], **settings)).items()
    with closing(Store(folder, [name])) as store:
        courier = threading.Thread(target=deliver, args=(folder, name, receiver, stop := threading.Event()))
        courier.start()
        try:
            yield store
        finally:
            stop.set()
            courier.join()


@needs("mosquitto")
def test_messages_wait_while_the_broker_is_down(tmp_path):
    port = free_port()
    with delivering(tmp_path, mqtt={"url": f"mqtt://127.0.0.1:{port}"}) as store:
        for kind in ("opened", "closed"):
            store.record([Event(kind, "a", 0)])
            assert store.waiting("mqtt")
            with Program("mosquitto", "-v", "-p", port) as broker:
                wait_for(lambda: listens(port) and not store.waiting("mqtt"), "an empty queue")
                wait_for(lambda kind=kind: f"'emberwatch/{kind}'" in "".join(broker.err), "the message")


def test_a_refused_message_is_kept_and_holds_up_no_other(tmp_path):
    taken = []

    def answer(request):
        record = json.loads(request.body)
        assert request.headers["Idempotency-Key"] == record["id"]
        return (422, b"") if record["event"] == "blind" else taken.append(record["event"]) or (200, b"")

    with http_server(answer) as host, delivering(tmp_path, webhook={"url": f"http://{host}/"}) as store:
        store.record([Event("blind", "a", 0), Event("opened", "a", 1)])
        wait_for(lambda: taken == ["opened"] and len(store.waiting("webhook 1")) == 1)


def test_only_a_cameras_latest_heartbeat_waits(tmp_path):
    with closing(Store(tmp_path, ["mqtt"])) as store:
        store.record([Event(kind, "a", time) for time, kind in enumerate(["heartbeat", "opened", "heartbeat"])])
        assert [json.loads(record)["event"] for _, record in store.waiting("mqtt")] == ["opened", "heartbeat"]
