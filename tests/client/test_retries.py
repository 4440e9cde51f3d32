"""The client repeats a request only where that cannot count a row twice."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

import cubemill
from tests.harness import TOKEN, unique
from tests.proxies import free_port


@pytest.fixture
def proxy(service):
    """Stands before the service. `faults` has, by path, what becomes of its next requests."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            path = self.path.partition("?")[0]
            server.paths.append(path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = next(server.faults.get(path, iter(())), None)
            if fault == "busy":
                return self.reply(429, b'{"message": "Too busy"}')
            response = service.http.request(self.command, self.path, content=body, headers=dict(self.headers))
            if fault == "gateway":
                self.reply(502, b"<h1>Bad Gateway</h1>")
            elif fault == "cut short":
                self.reply(200, response.content[:-1], len(response.content))
            elif fault != "reply lost":
                self.reply(response.status_code, response.content)
            return None

        def reply(self, status, content, length=None):
            self.send_response_only(status)
            self.send_header("Content-Length", length or len(content))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults = {}
        server.paths = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_upload_whose_replies_are_lost_loads_once_and_a_cut_query_starts_over(proxy, marks):
    proxy.faults["/ingestion/csv"] = iter(["busy", "reply lost", "gateway"])
    proxy.faults["/query"] = iter(["cut short"])
    with cubemill.Client(proxy.url, TOKEN) as client:
        result = client.upload(pl.DataFrame({"id": [1, 2]}), to=marks, force=True)
        assert client.query(marks, sort="id")["id"].to_list() == [1, 2]
    assert (result.accepted, result.duplicate) == (2, False)
    assert proxy.paths.count("/ingestion/csv") == 4


def test_a_forced_answer_whose_reply_is_lost_loads_once(proxy, marks):
    with cubemill.Client(proxy.url, TOKEN) as client:
        client.upload(pl.DataFrame({"id": range(30)}), to=marks)
        with pytest.raises(cubemill.Question) as asked:
            client.upload(pl.DataFrame({"id": range(31)}), to=marks)
        proxy.faults[f"/ingestion/files/{asked.value.pid}/reingest"] = iter(["reply lost"])
        [add] = [choice for choice in asked.value.choices if "force" in choice.options]
        assert asked.value.answer(add).accepted == 31
        assert client.query(marks).height == 61


@pytest.mark.parametrize("fault", ["reply lost", "gateway"])
def test_a_request_that_may_have_taken_effect_is_not_repeated(proxy, fault):
    proxy.faults["/tokens"] = iter(["busy", fault])
    with cubemill.Client(proxy.url, TOKEN) as client, pytest.raises(cubemill.Unavailable):
        client.call("POST", "/tokens", {"name": unique(), "role": "reader"})
    assert proxy.paths == ["/tokens"] * 2


def test_retries_end(proxy):
    proxy.faults["/me"] = iter(lambda: "busy", None)
    with (
        cubemill.Client(proxy.url, TOKEN, retry_seconds=0.1) as client,
        pytest.raises(cubemill.ErrorResponse, match="Too busy"),
    ):
        client.get("/me")


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1 to run it")
def test_a_restart_is_waited_for(start_service):
    service = start_service(port=free_port())
    with cubemill.Client(service.url, TOKEN) as client:
        before = client.get("/me")
        service.stop(kill=True)
        restart = threading.Thread(target=service.start)
        restart.start()
        assert client.get("/me") == before
        restart.join()
