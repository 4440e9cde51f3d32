"""A token with a scope changes no row outside it by replacing, undoing or re-ingesting its own files."""

import pytest

from tests.access.test_row_scope import PUPIL, clerk, schools  # noqa: F401
from tests.harness import schema

HEADER = "pupil_id,school_id\n"


class District:
    """Agra's clerk, who sends pupils. School m is in Agra until it is moved."""

    def __init__(self, service, make_clerk, record=PUPIL, **document):
        self.service = service
        self.school = schools(service, "a,Agra,,\nm,Agra,,\nb,Banda,,\n")
        self.event = service.register(record, **document)
        self.clerk = make_clerk(self.school)

    def loaded(self, reply):
        self.service.run(self.event)
        return self.service.entry(reply["pid"])

    def load(self, rows, **fields):
        return self.loaded(self.clerk.upload(self.event, HEADER + rows, **fields))["pid"]

    def correct(self, sender, pid, wrong, right):
        rejected = sender.http.get(f"/ingestion/files/{pid}/errors.csv").text
        return self.loaded(sender.upload(self.event, rejected.replace(wrong, right)))["pid"]

    def reingest(self, sender, pid, options=None):
        return self.loaded(sender.call("POST", f"/ingestion/files/{pid}/reingest", options or {}))

    def move_m(self):
        self.service.load(self.school, "school_id,district\nm,Banda\n", "dimension")

    def rows(self):
        return " ".join(f"{pupil}{school}" for pupil, school in self.service.rows(self.event, "pupil_id, school_id"))


@pytest.mark.parametrize("key", [[], ["pupil_id"]])
def test_re_ingesting_brings_back_no_correction_from_outside_but_an_editor_may(service, clerk, key):  # noqa: F811
    agra = District(service, clerk, key=key)
    pid = agra.load("1,a\n2,nowhere\n")
    agra.correct(service, pid, ",nowhere,", ",b,")
    service.call("DELETE", f"/ingestion/files/{pid}")
    agra.reingest(service, pid)
    assert agra.rows() == "1a 2b"

    service.call("DELETE", f"/ingestion/files/{pid}")
    asked = agra.reingest(agra.clerk, pid)
    assert (asked["error_code"], agra.rows()) == ("outside_scope", "")
    again = agra.reingest(agra.clerk, pid, asked["choices"][0]["options"])
    assert (again["open_error_count"], agra.rows()) == (1, "1a")


def test_a_correction_that_comes_back_displaces_no_row_outside(service, clerk):  # noqa: F811
    agra = District(service, clerk, key="pupil_id")
    pid = agra.load("1,a\n2,nowhere\n")
    earlier = service.load(agra.event, HEADER + "2,m\n")["pid"]
    rejected = agra.clerk.http.get(f"/ingestion/files/{pid}/errors.csv").text
    agra.loaded(agra.clerk.upload(agra.event, rejected.replace(",nowhere,", ",a,"), force=True))
    agra.clerk.call("DELETE", f"/ingestion/files/{pid}")
    agra.move_m()
    assert (agra.reingest(agra.clerk, pid)["error_code"], agra.rows()) == ("outside_scope", "2m")
    assert service.entry(earlier)["error"] is None


@pytest.mark.parametrize("merged", ["1,a\n2,a\n3,a\n", "2,a\n"], ids=["comes back", "is displaced"])
def test_an_undo_that_restores_several_files_changes_no_row_outside(service, clerk, merged):  # noqa: F811
    agra = District(service, clerk, key="pupil_id")
    outside = "3,m\n" if "3" in merged else "1,m\n"
    service.load(agra.event, HEADER + outside)
    parts = [agra.load(rows) for rows in ("1,a\n", "2,a\n")]
    merge = agra.load(merged, replaces=",".join(map(str, parts)))
    agra.move_m()
    before = agra.rows()
    assert "outside this token's scope" in agra.clerk.call("DELETE", f"/ingestion/files/{merge}", status=409)["message"]
    assert agra.rows() == before


def test_a_replacement_brings_back_no_row_outside_but_an_editor_may(service, clerk):  # noqa: F811
    agra = District(service, clerk, key="pupil_id")
    agra.load("1,m\n")
    pid = agra.load("1,a\n")
    agra.move_m()
    tried = agra.clerk.upload(agra.event, HEADER + "2,a\n", replaces=pid, path="/ingestion/validate")
    refused = service.entry(agra.load("2,a\n", replaces=pid))
    assert (tried["error_code"], refused["error_code"], agra.rows()) == ("outside_scope", "outside_scope", "1a")
    agra.reingest(service, refused["pid"])
    assert agra.rows() == "1m 2a"


def test_a_file_is_not_replaced_while_a_correction_of_its_correction_is_outside(service, clerk):  # noqa: F811
    agra = District(service, clerk, schema(pupil_id="integer", school_id="string"))
    pid = agra.load("1,a\nx,a\ny,b\n")
    agra.correct(service, agra.correct(service, pid, "x,a", "2,a"), "y,b", "3,b")
    agra.clerk.upload(agra.event, HEADER + "4,a\n", replaces=pid, status=403)
    assert agra.rows() == "1a 2a 3b"
