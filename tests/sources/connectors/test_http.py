"""A file at a URL."""

import gzip

import pytest

from cubemill.sources.connectors import http
from cubemill.sources.connectors.base import SourceError
from tests.harness import schema
from tests.sources.websites import Reply, pull_with


@pytest.fixture
def into(puller):
    return puller.register(schema(["school"], school="string"))


@pytest.mark.parametrize("has_etag", [True, False])
def test_a_file_is_loaded_again_only_when_it_has_changed(puller, website, into, has_etag):
    def answer(asked):
        etag = {"ETag": f'"{school}"'} if has_etag else {}
        is_unchanged = asked.headers["If-None-Match"] == f'"{school}"'
        return Reply(status=304) if is_unchanged else Reply(f"school\n{school}\n".encode(), headers=etag)

    site, school = website(answer), "00731"
    config = {"url": f"{site.url}/schools.csv", "auth": {"type": "bearer"}}
    source = puller.source("http", config, into, credentials={"token": "t0ken"}, on_change="replace")
    assert [puller.pull(source)["files"] for _ in range(2)] == [1, 0]
    school = "00732"
    puller.pull(source)

    assert puller.rows(into, "school") == [("00732",)]
    assert site.asked[1].headers["If-None-Match"] == ('"00731"' if has_etag else None)
    assert {asked.headers["Authorization"] for asked in site.asked} == {"Bearer t0ken"}


def test_a_download_that_breaks_off_loads_nothing_and_is_fetched_again(puller, website, into):
    whole, headers = b"school\n00731\n00732\n", {"ETag": '"1"', "Content-Length": "19"}
    replies = iter([Reply(iter([whole[:13]]), headers=headers), Reply(whole, headers=headers)])
    source = puller.source("http", {"url": f"{website(lambda _: next(replies)).url}/a.csv"}, into, on_change="append")

    assert "broke off" in puller.pull(source)["error"]
    assert puller.pull(source)["records"] == 2
    assert puller.rows(into, "school") == [("00731",), ("00732",)]


def listed(url, **pull):
    with http.connect(http.Config(url=url), pull_with(**pull)) as file:
        return file.items()


@pytest.mark.parametrize(
    ("path", "headers", "name"),
    [
        ("/a%20b.csv?day=1", {"Content-Type": "application/json"}, "a b.csv"),
        ("/export", {"Content-Disposition": 'attachment; filename="0307.xlsx"'}, "export.xlsx"),
        ("/", {"Content-Type": "text/csv; charset=utf-8"}, "download.csv"),
        ("/s3cret.csv", {}, "download.csv"),
    ],
)
def test_the_name_comes_from_the_url_and_the_format_from_whatever_tells_it(website, path, headers, name):
    site = website(lambda asked: Reply(b"a\n1\n", headers=headers))
    assert [item.path for item in listed(site.url + path, secrets={"key": "s3cret"})] == [name]


def test_a_file_of_no_known_format_is_not_skipped_in_silence(website):
    with pytest.raises(SourceError, match="set file_name"):
        listed(website(lambda asked: b"a\n1\n").url)


def test_the_etag_of_one_url_says_nothing_of_another(website):
    site = website(lambda asked: Reply(b"a\n1\n", headers={"ETag": '"1"'}))
    (monday,) = listed(f"{site.url}/a.csv?day=1")
    (tuesday,) = listed(f"{site.url}/a.csv?day=2", seen={monday.path: monday.version})
    assert monday.version != tuesday.version
    assert "If-None-Match" not in site.asked[1].headers


@pytest.mark.parametrize(("name", "times_packed"), [("x.csv.gz", 1), ("x.csv.gz", 2), ("x.csv", 1)])
def test_a_file_that_is_served_with_gzip_encoding_loads(puller, website, into, name, times_packed):
    content = b"school\n00731\n"
    for _ in range(times_packed):
        content = gzip.compress(content)
    site = website(lambda _: Reply(content, headers={"Content-Encoding": "gzip"}))
    puller.pull(puller.source("http", {"url": f"{site.url}/{name}"}, into, on_change="replace"))

    assert puller.rows(into, "school") == [("00731",)]
