"""One source feeds several specs, by its `routes`."""

from tests.harness import unique
from tests.sources.pull.test_full_refresh import hold
from tests.sources.pull.test_new_files import MARKS, csv


def test_the_first_route_that_matches_takes_the_file(puller, folder):
    tests, others, rest = puller.register(MARKS), unique(), puller.register(MARKS)
    routes = [
        {"glob": "test_*.csv", "ingestion_name": tests, "read": {"null_values": ["absent"]}},
        {"glob": "t*.csv", "ingestion_name": others},
    ]
    source = puller.source("folder", {"path": str(folder)}, None, on_change="replace", routes=routes)
    hold(folder, test_1=csv("a,absent"), term=csv("b,2"), notes=csv("c,3"))
    run = puller.pull(source)
    assert (run["files"], run["listed"]) == (2, 2)
    assert puller.rows(tests, "school, marks") == [("a", None)]
    assert puller.rows(others, "school, marks") == [("b", 2)]

    puller.call("PUT", f"/data_sources/{source}", {"ingestion_name": rest})
    (folder / "test_1.csv").write_text(csv("a,1"))
    assert puller.pull(source)["files"] == 2
    assert [puller.rows(name, "marks") for name in (tests, others, rest)] == [[(1,)], [(2,)], [(3,)]]


def test_a_full_pull_refreshes_each_spec_and_needs_files_for_all(puller, folder):
    names = {letter: puller.register(MARKS) for letter in "ab"}
    routes = [{"glob": f"{letter}*", "ingestion_name": name} for letter, name in names.items()]
    source = puller.source("folder", {"path": str(folder)}, None, mode="FULL", routes=routes)
    for marks in (1, 2):
        hold(folder, a=csv(f"a,{marks}"), b=csv(f"b,{marks}"))
        assert puller.pull(source)["status"] == "COMPLETE"
    hold(folder, a=csv("a,3"))
    assert f"had nothing for {names['b']}" in puller.pull(source)["error"]
    assert [puller.rows(name, "marks") for name in names.values()] == [[(2,)], [(2,)]]

    puller.call("PUT", f"/data_sources/{source}", {"allow_empty": True})
    hold(folder)
    assert puller.pull(source)["status"] == "COMPLETE"
    assert [puller.rows(name, "marks") for name in names.values()] == [[], []]


def test_routes_are_checked(puller, folder, website):
    routes = [{"glob": "*", "ingestion_name": puller.register(MARKS)}]
    for source_type, config, complaint in (
        ("folder", {"path": str(folder)}, "on_change must say"),
        ("rest", {"url": website(lambda _: []).url}, "this source has records"),
    ):
        source = puller.source(source_type, config, None, routes=routes)
        assert complaint in puller.call("POST", f"/data_sources/{source}/pull", status=400)["message"]
    puller.call("POST", "/data_sources", {"name": "x", "routes": [{"glob": "*"}]}, status=400)
