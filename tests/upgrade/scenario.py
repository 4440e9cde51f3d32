"""The work that a release is given, so that its snapshot holds one of everything."""

from tests.harness import schema
from tests.upgrade.client import get, pull, signed_in
from tests.upgrade.source_server import SECRET

# Hindi place names in two Unicode forms that look alike. NFC writes U+095C as U+0921 U+093C.
KHEDA_NOT_NFC = "\u0916\u0947\u095c\u093e"
KHEDA_NFC = "\u0916\u0947\u0921\u093c\u093e"
BARMER_NOT_NFC = "\u092c\u093e\u095c\u092e\u0947\u0930"
BARMER_NFC = "\u092c\u093e\u0921\u093c\u092e\u0947\u0930"

SNACKS = "school_id,served\n" + "".join(f"{number:05},{number}\n" for number in range(1, 121))
READING = b'{"event_name": "reading", "event": [{"meter": "a", "units": 0.10}, {"meter": "b", "units": "x"}]}'
IDEMPOTENCY_KEY = {"Idempotency-Key": "reading-1"}
FAR_SCHEDULE = "0 0 6 1 1 ? 2070"


def register(service, kind, name, **document):
    service.call("POST", f"/spec/{kind}", {f"{kind}_name": name, **document})


def derive(service, name, source, **definition):
    register(service, "dataset", name, **{"from": source}, **definition)


def add_tokens(service):
    """Gives each token's secret by its name."""
    requests = [
        {"name": "clerk", "role": "ingest", "projects": ["north"]},
        {"name": "other-clerk", "role": "ingest", "projects": ["north"]},
        {"name": "analyst", "role": "reader", "projects": ["south"], "expires_at": "2099-01-01T00:00:00Z"},
        {"name": "editor", "role": "editor"},
        {"name": "revoked", "role": "admin"},
    ]
    secrets = {request["name"]: service.call("POST", "/tokens", request)["token"] for request in requests}
    service.call("DELETE", "/tokens/revoked")
    return secrets


def add_attendance(service):
    """Cubemill's spec format: a keyed event with two versions, a keyed dimension, and every kind of measure."""
    register(service, "dimension", "school", schema=schema(school_id="string", district="string"), key=["school_id"])
    fields = {"date": "date", "school_id": "string", "present": "integer", "marked": "integer"}
    register(service, "event", "attendance", schema=schema(fields, **fields), key=["date", "school_id"])
    measures = {
        "present": {"sum": "present"},
        "marked": {"sum": "marked"},
        "percentage": {"percent": ["present", "marked"]},
        "mean": {"avg": "present"},
        "fewest": {"min": "present"},
        "most": {"max": "present"},
        "schools": {"count_distinct": "school_id"},
        "full_days": {"count": "*", "where": {"present": {">=": 40}}},
    }
    join = [{"dimension": "school", "using": "school_id"}]
    by_district = [{"month": "date"}, "district"]
    derive(service, "attendance_by_district", "attendance", join=join, group_by=by_district, measures=measures)
    total = {"present": {"sum": "present"}}
    derive(service, "attendance_by_year", "attendance_by_district", group_by=[{"year": "month"}], measures=total)
    service.sql("CREATE VIEW ingestion.users_own_view AS SELECT school_id, present FROM ingestion.attendance")

    service.load("school", "school_id,district\n00731,D1\n00732,D1\n00733,D1\n", "dimension", file_name="schools.csv")
    service.load("school", "school_id,district\n00733,D2\n", "dimension", file_name="school-moved.csv")
    january = (
        "\ufeffdate,school_id,present,marked\r\n"
        "2025-01-06,00731,30,40\r\n2025-01-07,00731,40,40\r\n2025-01-06,00732,10,20\r\n"
        "2025-01-06,00733,25,50\r\n2025-01-06,00999,7,10\r\n"  # the last school is not in the dimension
    )
    service.load("attendance", january, file_name="january.csv")
    second_version = {"schema": schema(fields, **fields, remark="string"), "comment": "Schools may add a remark"}
    service.call("PUT", "/spec/event/attendance", second_version)
    recount = 'date,school_id,present,marked,remark\n2025-01-06,00732,15,20,"Late, ""bus""\nbroke down"\n'
    service.load("attendance", recount, file_name="recount.csv")


def add_meals(service):
    """cQube's format of 2023: a keyless event with a loaded, a replaced and a deleted file."""
    record = schema(["school_id", "served"], school_id="string", served="integer")
    register(service, "event", "meal", input={"properties": {"event": {"type": "array", "items": record}}})
    dataset = {
        "items": {"type": "array", "items": schema(school_id="string", total="integer")},
        "group_by": ["school_id"],
        "aggregate": {
            "properties": {"function": ["sum"], "columns": {"items": {"properties": {"column": ["served"]}}}}
        },
    }
    register(service, "dataset", "meal_by_school", input={"properties": {"dataset": {"properties": dataset}}})
    steps = [{"event_name": "meal", "dataset_name": "meal_by_school"}]
    pipeline = {"pipeline_name": "meals", "pipeline_type": "ingest_to_db", "pipeline": steps}
    service.call("POST", "/spec/pipeline", pipeline)

    replaced = service.load("meal", "school_id,served\n00731,500\n", file_name="replaced.csv")
    service.load("meal", "school_id,served\n00731,50\n", file_name="replacement.csv", replaces=replaced["pid"])
    deleted = service.load("meal", "school_id,served\n00732,900\n", file_name="deleted.csv")
    service.call("DELETE", f"/ingestion/files/{deleted['pid']}")

    register(service, "event", "snack", input={"properties": {"event": {"type": "array", "items": record}}})
    service.load("snack", SNACKS, file_name="snacks.csv")  # long enough for its overlap with another to be noticed


def add_fees(service, clerk):
    """cQube's v5 format: files of day-first dates from an `ingest` token, one corrected, one not, and one failed."""
    record = schema(["paid_on", "amount"], paid_on="date", amount="number")
    service.call("POST", "/spec/event", {"program": "fee", "input": record, "projects": ["north"]})
    derive(service, "fee_total", "fee", measures={"amount": {"sum": "amount"}})
    with signed_in(service, clerk):
        pid = service.upload("fee", "paid_on,amount\n20/01/2025,1.10\n21/01/2025,two\n", file_name="corrected.csv")[
            "pid"
        ]
        service.wait_for(pid, "Uploaded")
        correction = get(service, f"/ingestion/files/{pid}/errors.csv").content.replace(b",two,", b",2,")
        service.upload("fee", correction, file_name="correction.csv")
        march = "paid_on,amount\n25/03/2025,10\n04/03/2025,twenty\n31/02/2025,30\n"
        service.upload("fee", march, file_name="uncorrected.csv")
    service.run("fee")

    register(service, "event", "fine", schema=record)
    failed = service.upload("fine", "paid_on,amount\n03/04/2025,5\n", file_name="failed.csv")  # April or March?
    service.wait_for(failed["pid"], "Error")


def add_other_kinds(service):
    """A dimension with no key, and a dataset that is sent ready-made and has a column of every type."""
    service.call("POST", "/spec/dimension", {"program": "subject", "input": schema(subject="string")})
    service.load("subject", "subject\nMaths\nHindi\n", "dimension", file_name="subjects.csv")
    service.load("subject", "subject\nHindi\nArt\n", "dimension", file_name="more-subjects.csv")
    record = schema(district="string", budget="number", posts="integer", approved="boolean", details="object")
    register(service, "dataset", "target", schema=record, key=["district"], projects=["south"])
    rows = 'district,budget,posts,approved,details\nD1,12345678901234567890.10,3,yes,"{""a"": [1]}"\n=D2,,,,\n'
    service.load("target", rows, "dataset", file_name="targets.csv")


def add_unnormalised_text(service):
    """Normalising the dimension's keys would merge the two Khedas, and only respell Barmer."""
    register(service, "dimension", "block", schema=schema(block="string", zone="string"), key=["block"])
    register(service, "event", "visit", schema=schema(block="string", visits="integer"))
    join = [{"dimension": "block", "using": "block"}]
    derive(service, "visit_by_zone", "visit", join=join, group_by=["zone"], measures={"visits": {"sum": "visits"}})
    derive(service, "visit_by_block", "visit", group_by=["block"], measures={"visits": {"sum": "visits"}})
    for block, zone, visits in ((KHEDA_NOT_NFC, "east", 1), (KHEDA_NFC, "west", 10), (BARMER_NOT_NFC, "desert", 100)):
        service.send("block", [{"block": block, "zone": zone}], "dimension")
        service.send("visit", [{"block": block, "visits": visits}])
        service.run("visit_by_zone")


def add_times(service):
    """05:00 on 1 April in India is still 31 March in UTC. One event has that time zone, and one has none."""
    rows = "at\n2025-04-01 05:00\n2025-04-01 12:00\n"
    register(service, "event", "arrival", schema=schema(at="date-time"), read={"timezone": "Asia/Kolkata"})
    register(service, "event", "login", schema=schema(at="date-time"))
    for event in ("arrival", "login"):
        for grain in ("day", "month"):
            derive(service, f"{event}_by_{grain}", event, group_by=[{grain: "at"}], measures={"n": {"count": "*"}})
    service.load("arrival", rows, file_name="arrivals.csv")
    service.load("login", "at\n2025-04-01T05:00:00+05:30\n2025-04-01 12:00\n", file_name="logins.csv")


def add_sources(service, source_url):
    """Source 1 has a cursor, and source 2 knows its file by a digest. They share a secret."""
    register(service, "event", "mark", schema=schema(id="integer", mark="integer"), schedule="@arrival")
    register(service, "event", "book", schema=schema(title="string", copies="integer"), schedule="@arrival")
    credentials = service.call("POST", "/data_credentials", {"name": "portal", "credentials": {"token": SECRET}})
    api = {"url": f"{source_url}/marks", "params": {"from": "{cursor}"}, "cursor_field": "id"}
    file = {"url": f"{source_url}/books.csv"}
    for name, source_type, config, fields in (
        ("mark", "rest", api, {}),
        ("book", "http", file, {"on_change": "replace"}),
    ):
        source = {
            "name": f"{name}s",
            "source_type": source_type,
            "source_config": {**config, "auth": {"type": "bearer"}},
            "data_credentials": credentials["id"],
            "ingestion_name": name,
            "poll_schedule": FAR_SCHEDULE,
            **fields,
        }
        source_id = service.call("POST", "/data_sources", source)["id"]
        assert pull(service, source_id)["status"] == "COMPLETE"


def add_waiting_files(service, clerk):
    """A file that waits for a run, one that is held, one that waits for its schedule, and an open JSON file."""
    record = schema(["pupils"], pupils="integer")
    register(service, "event", "enrolment", schema=record)
    derive(service, "enrolment_total", "enrolment", measures={"pupils": {"sum": "pupils"}})
    register(service, "event", "transfer", schema=record)
    for name, file_name, pupils in (
        ("enrolment", "waiting", 1),
        ("enrolment", "held", 10),
        ("transfer", "scheduled", 5),
    ):
        pid = service.upload(name, f"pupils\n{pupils}\n", file_name=f"{file_name}.csv")["pid"]
        service.wait_for(pid, "Uploaded")
    move_held_file(service, "Processing")
    schedule = {"pipeline_name": "transfer_pipeline", "scheduled_at": FAR_SCHEDULE, "timezone": "Asia/Kolkata"}
    service.call("POST", "/spec/schedule", schedule)
    service.call("POST", "/spec/schedule", {"pipeline_name": "meals", "scheduled_at": "0 19 * * 1-5"})
    service.call("PUT", "/spec/schedule/meals/pause")

    register(service, "event", "reading", schema=schema(meter="string", units="number"), projects=["north"])
    with signed_in(service, clerk):
        service.call("POST", "/ingestion/event", READING, headers=IDEMPOTENCY_KEY)


def move_held_file(service, status):
    move = {"file_name": "held.csv", "ingestion_type": "event", "ingestion_name": "enrolment", "status": status}
    service.call("PUT", "/ingestion/file-status", move)


def run(service, source_url):
    """Gives the tokens' secrets."""
    tokens = add_tokens(service)
    add_attendance(service)
    add_meals(service)
    add_fees(service, tokens["clerk"])
    add_other_kinds(service)
    add_unnormalised_text(service)
    add_times(service)
    add_sources(service, source_url)
    add_waiting_files(service, tokens["clerk"])
    return tokens
