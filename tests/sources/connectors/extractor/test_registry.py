"""Stored extractors: versions, tags, and the sources that name them."""

import pytest

from tests.harness import unique


def taking(selector, url="http://127.0.0.1/"):
    return [{"action": "goto", "url": url}, {"action": "table", "selector": selector}]


@pytest.fixture
def name():
    return unique("Portal")


def test_versions_are_kept_tagged_and_rolled_back(puller, name):
    path, second = f"/extractors/{name.lower()}", [*taking("#new"), {"action": "wait", "seconds": 0.1}]
    puller.call("POST", "/extractors", {"name": name, "steps": taking("#old")})
    puller.call("POST", "/extractors", {"name": name.upper(), "steps": second}, status=409)
    assert [puller.call("PUT", path, {"steps": second})["version"] for _ in range(2)] == [2, 2]
    for version in (1, 2):
        puller.call("PUT", f"{path}/tags/stable", {"version": version})
    assert puller.call("POST", f"{path}/rollback", {"version": 1})["steps"] == taking("#old")

    versions = puller.call("GET", f"{path}/versions")["versions"]
    assert [(each["version"], each["tags"]) for each in versions] == [(3, []), (2, ["stable"]), (1, [])]
    assert puller.call("GET", path, version="stable") == versions[1]
    assert versions[0] in puller.call("GET", "/extractors")["extractors"]
    puller.call("POST", f"{path}/rollback", {"version": 9}, status=404)
    puller.call("PUT", f"{path}/tags/7", {"version": 1}, status=400)
    puller.call("DELETE", path)
    puller.call("GET", path, status=404)


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        ([{"action": "fill", "selector": "#txtPassword", "value": "letmein"}], "Steps are not encrypted"),
        ([{"action": "run"}], "Step 1 needs an action, one of goto, fill"),
        (taking("a", "file:///etc/passwd"), "Step 1: url must begin with https://"),
        (taking("a", "http://127.0.0.1/?key={credentials.key}"), "only in a fill"),
        ([*taking("a"), {"action": "click"}], "must have required property 'selector'"),
        ([*taking("a"), {"action": "wait"}], "Step 3: wait takes either"),
        (taking("a")[:1], "include a download or a table"),
        (taking("a") + taking("b"), "each needs a file_name"),
    ],
)
def test_wrong_steps_are_told_what_to_change(puller, name, steps, advice):
    assert advice in puller.call("POST", "/extractors", {"name": name, "steps": steps}, status=400)["message"]


def test_an_extractor_stays_while_a_source_names_it(puller, name):
    puller.call("POST", "/extractors", {"name": name, "steps": taking("#old")})
    puller.source("extractor", {"extractor": name.lower()}, unique())
    assert "is used by" in puller.call("DELETE", f"/extractors/{name}", status=409)["message"]
