"""The requests of cQube v5's clients."""

import io
import zipfile
from datetime import date

from tests.harness import eventually, schema, unique

VISITS = ",district,\n,district_id,\ndate,string,integer\ndate,district_id,visits\ntimeDimension,dimension,metric\n"


def register(service, kind, record, name=None):
    name = name or unique("v5")
    return name, service.call("POST", f"/api/spec/{kind}", {"program": name, "input": record})


def test_the_first_unique_field_is_a_dimensions_key_but_not_an_events(service):
    text = {"type": "string", "unique": True}
    record = schema(name="string", cluster_id=text, block_id=text)
    dimension, reply = register(service, "dimension", record)
    event, event_reply = register(service, "event", record)
    assert (reply["program"], reply["notes"]) == (dimension, [])
    assert "rows are appended" in event_reply["notes"][0]
    for name, kind in ((dimension, "dimension"), (event, "event")):
        service.load(name, "name,cluster_id,block_id\nOld,1,7\nOther,2,7\n", kind)
        service.send(name, [{"name": "New", "cluster_id": "1", "block_id": "8"}], kind)
        service.run(name)
    assert service.rows(dimension, "name") == [("New",), ("Other",)]
    assert len(service.rows(event, "name")) == 3


def test_a_v5_date_is_a_date_written_day_first_in_files_and_requests(service):
    name, _ = register(service, "event", schema(date="string", n="integer"))
    assert service.load(name, "date,n\n01-02-2023,1\n02/02/23,2\n31-02-2023,3\n")["error_data_count"] == 1
    days = ["03-02-2023", "04/02/23", "2023-02-05", "31-02-2023", "45000", 5, None]
    reply = service.send(name, [{"date": day, "n": 4} for day in days])
    assert (reply["valid_record_count"], reply["invalid_record_count"]) == (3, 4)
    service.run(name)
    service.call("POST", f"/ingestion/files/{reply['pid']}/reingest", {"mixed_dates": "reject"})
    service.run(name)
    assert service.rows(name, "date") == [(date(2023, 2, day),) for day in range(1, 6)]


def test_a_date_that_is_stored_as_text_stays_text(service):
    record = schema(date="string")
    name = service.register(record)
    assert service.call("PUT", f"/spec/event/{name}", {"program": name, "input": record})["changed"] is False


def test_two_programmes_never_share_a_table_unasked(service):
    name, _ = register(service, "event", schema(district="string", value="integer"))
    service.upload(name, "district,value\nA,1\n", program_name="pgi")
    rows = "district,value\nB,2\n"
    service.upload(name, rows, program_name="udise", path="/ingestion/validate", status=409)
    question = service.upload(name, rows, program_name="udise", status=400)
    assert question["error_code"] == "other_program"
    body = {"event_name": name, "program_name": "udise", "event": [{"district": "D", "value": 4}]}
    assert service.call("POST", "/ingestion/event", body, status=400)["error_code"] == "other_program"

    own, _ = register(service, "event", schema(district="string", value="integer"), f"udise_{name}")
    service.upload(name, rows, program_name="udise")
    service.upload(name, "district,value\nC,3\n", program_name="nas", **question["choices"][0]["options"])
    service.call("POST", "/ingestion/event", body | {"program_name": "nas"})
    service.run(name)
    service.run(own)
    assert service.rows(name, "value") == [(1,), (3,), (4,)]
    assert service.rows(own, "value") == [(2,)]


def test_a_national_programmes_zip_goes_to_the_spec_of_its_name(service):
    name, _ = register(service, "event", schema(state="string"), unique("diksha_etb-coverage"))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("rows.csv", "state\nGoa\n")

    def send(file_name):
        return service.http.post("/api/ingestion/national_programs", files={"file": (file_name, content.getvalue())})

    reply = send(f"{name}.zip").json()
    assert reply["message"] == "File is being processed"
    assert service.wait_for(reply["pid"], "Uploaded")["ingestion_name"] == name
    assert send("nothing.zip").status_code == 400


def test_a_processor_group_is_scheduled_stopped_and_started(service):
    name, _ = register(service, "event", schema(a="string"))

    def change(state, group=name, status=200):
        service.call("POST", "/api/spec/change-state", {"processor_group_name": group, "state": state}, status=status)
        schedules = service.call("GET", "/spec/schedule")["schedules"]
        return [each["paused"] for each in schedules if each["pipeline_name"] == f"{name}_pipeline"]

    service.call("POST", "/api/ingestion/telemetryEvent", {"event_name": name, "event": [{"a": "x"}]})
    assert change("RUNNING") == []
    assert eventually(lambda: service.rows(name, "a")) == [("x",)]

    body = {"processor_group_name": name, "scheduled_at": "0 0 3 * * ?"}
    assert service.call("POST", "/api/spec/schedule", body)["message"] == "Successfully updated the schedule"
    assert (change("STOPPED"), change("RUNNING")) == ([True], [False])
    change("RUNNING", "Run_adapters", status=400)
    refusal = service.call("POST", "/spec/schedule", body | {"processor_group_name": "Run_adapters"}, status=400)
    assert refusal["message"].startswith("Could not find the processor group")


def test_grammars_are_listed_by_type(service):
    name, reply = register(service, "dimension", schema(a="string"))
    listed = service.call("GET", "/api/ingestion/grammar/dimension")
    assert {"id": reply["pid"], "name": name, "schema": schema(a="string")} in listed
    assert name not in [each["name"] for each in service.call("GET", "/ingestion/grammar/event")]
    service.call("GET", "/ingestion/grammar/other", status=400)


def test_a_grammar_and_its_data_are_validated_with_nothing_registered(service):
    def validate(kind="event", **contents):
        files = {part: (f"{part}.csv", content) for part, content in contents.items()}
        return service.http.post("/api/ingestion/validate", data={"type": kind}, files=files)

    assert validate(grammar=VISITS.encode("utf-16")).json()["errors"] == []
    assert "3 lines" in validate("dimension", grammar=VISITS).json()["errors"][0]["error"]
    reply = validate(grammar=VISITS, data="date,district_id,visits\n'01/02/23','7',3\n02/02/23,7,many\n").json()
    assert [(error["row"], error["col"], error["data"]) for error in reply["errors"]] == [(3, "visits", "many")]
    assert "visits" in validate(grammar=VISITS, data="date,district_id\n01/02/23,7\n").json()["errors"][0]["error"]
    assert validate("dataset", grammar=VISITS).status_code == 400
    assert validate(data="a\n1\n").status_code == 400
