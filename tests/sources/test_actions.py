"""Pulling on request, changing a source that has changed meanwhile, and deleting one with its credentials."""

from tests.harness import unique
from tests.sources.pull.test_new_files import csv, fed


def test_pulling_now_leaves_a_paused_schedule_off(puller, folder):
    _, source = fed(puller, folder, on_change="replace", poll_schedule="0 0 6 * * ?")
    puller.call("PUT", f"/data_sources/{source}/pause")
    (folder / "a.csv").write_text(csv("a,1"))
    run = puller.outcome(source, puller.call("POST", f"/data_sources/{source}/pull")["run_id"])
    assert (run["trigger"], run["records"]) == ("request", 1)
    stored = puller.call("GET", f"/data_sources/{source}")
    assert (stored["status"], stored["next_runs"]) == ("PAUSED", [])


def test_a_stale_form_is_refused(puller):
    form = puller.call("POST", "/data_sources", {"name": unique()})
    path = f"/data_sources/{form['id']}"
    puller.call("PUT", f"{path}/pause")
    puller.call("PUT", path, form | {"description": "first"})
    assert "has been changed since" in puller.call("PUT", path, form | {"mode": "FULL"}, status=409)["message"]
    assert puller.call("PUT", path, {"mode": "FULL"})["description"] == "first"


def test_credentials_made_with_a_source_go_with_their_last_user(puller):
    def make(credentials):
        return puller.call("POST", "/data_sources", {"name": unique(), "data_credentials": credentials})

    owner = make({"credentials": {"token": "made with it"}})
    sharer = make(owner["data_credentials"])
    other = make(puller.call("POST", "/data_credentials", {"name": unique()})["id"])
    for source, status in ((owner, 200), (sharer, 404), (other, 200)):
        puller.call("DELETE", f"/data_sources/{source['id']}")
        puller.call("GET", f"/data_credentials/{source['data_credentials']}", status=status)
