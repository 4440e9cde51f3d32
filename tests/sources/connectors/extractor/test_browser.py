"""Extractors in a real Chromium, on the tests' own pages."""

import pytest

from cubemill.sources.connectors.base import SourceError
from cubemill.sources.connectors.extractor import connector as extractor
from cubemill.sources.connectors.extractor.steps import parse_steps
from tests.sources.websites import Reply, Written, pull_with, redirect
from tests.tools import tool

FORM = """<form method=post action=/reports><input id=user name=user><input id=password name=password type=password>
<select id=state name=state><option>Goa<option>Kerala</select><button>Sign in</button></form>"""
REPORTS = """<a href=/export>Export</a><table id=schools></table>
<script>setTimeout(() => schools.innerHTML = `<tr><th>id<tr><td id="${Math.random()}">00731`, 50)</script>"""
EXPORT = Reply(b"id\n1\n", headers={"Content-Disposition": 'attachment; filename="export-0307.csv"'})
SECRETS = {"password": "pa$$ {today} word"}


def run(*steps, **pull):
    tool("chromium")
    config, files = extractor.ResolvedConfig(extractor="portal", steps=parse_steps(list(steps))), {}
    with extractor.connect(config, pull_with(SECRETS, **pull)) as site:
        for item in site.items():
            site.fetch(item, files.setdefault(item.path, Written()))
    return files


def test_steps_sign_in_take_a_table_and_download(website, resolver):
    site = website(lambda asked: {"/": FORM, "/reports": REPORTS, "/export": EXPORT}.get(asked.path, ""))
    files = run(
        {"action": "goto", "url": site.url},
        {"action": "fill", "selector": "#user", "value": "{last_run:%Y}"},
        {"action": "fill", "selector": "#password", "value": "{credentials.password}"},
        {"action": "fill", "selector": "#state", "value": "Kerala"},
        {"action": "click", "selector": "text=Sign in"},
        {"action": "wait", "selector": "text=Export"},
        {"action": "table", "selector": "#schools", "file_name": "schools.html"},
        {"action": "download", "selector": "text=Export", "file_name": "export.csv"},
    )

    assert files["export.csv"] == EXPORT.body
    assert files["schools.html"].endswith(b"<tr><th>id</th></tr><tr><td>00731</td></tr></tbody></table>")
    assert [asked.form for asked in site.asked if asked.body] == [{"user": "1970", "state": "Kerala", **SECRETS}]
    assert resolver.asked == []  # Chromium asked for nothing of its own


def test_no_request_of_a_page_bypasses_the_allowlist(website, resolver):
    inner = website(lambda asked: "", host="127.0.0.2")
    resolver["inner.test"], named = ["127.0.0.2"], f"inner.test:{inner.server_port}"
    attempt = f"fetch('{inner.url}', {{mode: 'no-cors'}})"
    script = {"Content-Type": "text/javascript"}
    page = f"""<img src={inner.url}><iframe src=http://{named}></iframe><img src=/onward><script type=module>
        const socket = new WebSocket("ws://{named}"), worker = new Worker("/worker");
        const helper = navigator.serviceWorker.register("/helper").then(() => navigator.serviceWorker.ready);
        await Promise.all([
            {attempt}.catch(() => 0), helper,
            new Promise(done => socket.onerror = done), new Promise(done => worker.onmessage = done),
        ]);
        document.body.insertAdjacentHTML("beforeend", "<a href=/onward>Onward</a>");
    </script>"""
    pages = {
        "/": page,
        "/worker": Reply(f"{attempt}.catch(() => postMessage(0))", headers=script),
        "/helper": Reply(f"oninstall = event => event.waitUntil({attempt}.catch(() => 0))", headers=script),
        "/onward": redirect(inner.url),
    }
    site = website(lambda asked: pages.get(asked.path, ""))

    with pytest.raises(SourceError, match=r"Step 3 .* 127\.0\.0\.2 is not a public address"):
        run(
            {"action": "goto", "url": site.url},
            {"action": "wait", "selector": "text=Onward"},
            {"action": "goto", "url": f"{site.url}/onward"},
            {"action": "table"},
        )
    assert "inner.test" in resolver.asked
    assert inner.connections == 0


def test_a_secret_is_typed_only_where_it_is_meant_to_be(website):
    other = website(lambda asked: FORM)
    site = website(lambda asked: redirect(other.url))
    typing = {"action": "fill", "selector": "#password", "value": "{credentials.password}"}
    with pytest.raises(SourceError, match=r"Step 3 .* not the origin of the last goto"):
        run({"action": "goto", "url": site.url}, {**typing, "origin": other.url}, typing, {"action": "table"})


def test_a_page_whose_script_never_ends_fails_its_step(website):
    site = website(lambda asked: "<script>for (;;);</script>")
    with pytest.raises(SourceError, match=r"Step 1 \(goto\) of portal: .* timed out"):
        run({"action": "goto", "url": site.url}, {"action": "table"}, settings={"source_timeout_seconds": 0.5})


def test_an_endless_download_ends_at_the_size_limit(website):
    endless = Reply(iter(lambda: b"1\n" * 4096, None), headers=EXPORT.headers)
    site = website(lambda asked: endless if asked.path == "/export" else REPORTS)
    steps = {"action": "goto", "url": site.url}, {"action": "download", "selector": "a"}
    with pytest.raises(SourceError, match=r"Step 2 .*CUBEMILL_MAX_UPLOAD_BYTES"):
        run(*steps, settings={"max_upload_bytes": 100_000})
