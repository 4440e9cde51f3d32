"""A source's files meet their spec's rules, and follow its renamed fields."""

from tests.harness import schema

ATTENDANCE = schema(school="string", present="integer", enrolled="integer", absent="integer")


def test_rules_and_computed_fields_apply_to_a_pulled_file(puller, folder):
    schools = puller.register(schema(school="string"), "dimension", key="school")
    puller.load(schools, "school\na\n", "dimension")
    rules = [{"check": "present <= enrolled"}, {"references": schools}]
    event = puller.register(ATTENDANCE, rules=rules, computed={"absent": "enrolled - present"})
    (folder / "march.csv").write_text("school,present,enrolled\na,28,30\na,30000,30\nz,1,2\n")

    assert puller.pull(puller.source("folder", {"path": str(folder)}, event, on_change="replace"))["errors"] == 2
    assert puller.rows(event, "school, absent") == [("a", 2)]
    [entry] = puller.call("GET", "/ingestion/files", ingestion_name=event)["files"]
    assert [(error["row"], error["keyword"]) for error in puller.errors(entry["pid"])] == [(3, "rule"), (4, "rule")]


def test_a_source_goes_on_filling_the_same_fields_after_their_names_change(puller, folder):
    event = puller.register(ATTENDANCE)
    source = puller.source(
        "folder", {"path": str(folder)}, event, on_change="replace", read={"values": {"school": "a"}}
    )
    (folder / "march.csv").write_text("present,enrolled\n30,28\n")
    puller.pull(source)

    record = schema(code="string", present="integer", enrolled="integer", absent="integer")
    renamed = {"school": "code", "present": "enrolled", "enrolled": "present"}
    puller.call("PUT", f"/spec/event/{event}", {"schema": record, "renamed": renamed})
    (folder / "april.csv").write_text("present,enrolled\n40,39\n")
    assert puller.pull(source)["records"] == 1
    assert puller.rows(event, "code, present, enrolled") == [("a", 28, 30), ("a", 39, 40)]
