"""Alerts reach a receiver on the loopback address, whatever state it is in at first."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.harness import eventually, schema

MARKS = schema(["mark"], mark="integer")


class Receiver(ThreadingHTTPServer):
    """Refuses connections until it is opened. It gives the `answers` in turn, and then 200; None is no answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}/hook/s3cret"
        self.alerts, self.answers, self.is_open = [], [], False

    def open(self, *answers):
        self.answers, self.is_open = list(answers), True
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def got(self, event):
        return [alert for alert in self.alerts if alert["event"] == event]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.answers.pop(0) if self.server.answers else 200
        self.server.alerts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        if answer is None:
            self.rfile.read()  # until the sender gives up
        else:
            self.send_response(answer)
            self.end_headers()


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as server:
        yield server
        if server.is_open:
            server.shutdown()


def all_sent(service):
    return service.sql("SELECT FROM cubemill.alerts UNION ALL SELECT FROM cubemill.endings") == []


def test_an_alert_outlasts_a_restart_and_a_receiver_that_is_down_failing_or_slow(receiver, start_service):
    service = start_service(webhook_url=receiver.url, webhook_seconds=0.5)
    name = service.register(MARKS)
    pid = service.load(name, "mark\nAsha\n")["pid"]
    eventually(lambda: "The webhook could not be reached" in service.log.read_text())
    service.stop(kill=True)

    receiver.open(500, None)
    service.start()
    # Bringing each retry forward spares the test the back-off.
    eventually(lambda: service.sql("UPDATE cubemill.alerts SET due_at = now() RETURNING id") == [])

    first, *repeats = receiver.alerts
    assert (first["event"], first["pid"], first["spec"]) == ("file_failed", pid, name)
    assert len(repeats) >= 2 and all(each == first for each in repeats)
    assert "Asha" not in json.dumps(first) and "s3cret" not in service.log.read_text()


def test_two_services_send_each_failure_and_each_silence_once(receiver, start_service):
    receiver.open()
    one, other = (start_service(webhook_url=receiver.url, silence_seconds=1) for _ in range(2))
    name = one.register(MARKS)
    one.derive(name, group_by=["mark"], measures={"total": {"sum": "mark"}})
    one.sql(f"ALTER TABLE ingestion.{name} ADD CHECK (mark < 100)")
    eventually(lambda: receiver.got("spec_silent"))

    one.load(name, "mark\n1\n")
    failed = [(one, other)[mark % 2].upload(name, f"mark\n{mark}\n")["pid"] for mark in range(100, 106)]
    run = other.run(name)
    [(last_data,)] = one.sql("SELECT max(created_at) FROM ingestion.file_tracker")
    eventually(lambda: receiver.got("spec_silent")[-1]["since"][:19] == last_data.isoformat()[:19] and all_sent(one))

    assert sorted(alert["pid"] for alert in receiver.got("file_failed")) == failed
    assert [(alert["run_id"], alert["failed_files"]) for alert in receiver.got("run_failed")] == [(run["run_id"], 6)]
    silences = [(alert["spec"], alert["since"]) for alert in receiver.got("spec_silent")]
    assert len(set(silences)) == len(silences) >= 2 and {spec for spec, _ in silences} == {name}
