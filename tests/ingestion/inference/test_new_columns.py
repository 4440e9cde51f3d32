import pytest

from tests.harness import schema

RECORD = schema(["id"], id="integer", teacher="string")


def versions(service, name):
    return service.call("GET", f"/spec/event/{name}")["versions"]


def test_new_columns_make_a_version(service):
    name = service.register(RECORD, evolve=True)
    service.upload(name, "id,teacher\n1,a\n")
    content = "id,teacher,Meals Served,code,unused,xmin\n2,b,30,007,,1\n"
    preview = service.upload(name, content, path="/ingestion/validate")
    assert (preview["rows"][0]["Meals Served"], len(versions(service, name))) == (30, 1)

    entry = service.load(name, content)
    assert service.rows(name, "id, meals_served, code, _version") == [(1, None, None, 1), (2, 30, "007", 2)]
    assert "gained version 2, which adds Meals Served, code" in " ".join(entry["notes"])
    assert f"file {entry['pid']}" in str(versions(service, name))
    assert service.load(name, "id\n3\n")["processed_data_count"] == 1


def test_files_sent_together_each_add_their_columns(service):
    name = service.register(RECORD, evolve=True)
    for row, column in enumerate(["rain", "rain", "lunch"]):
        service.upload(name, f"id,{column}\n{row},1\n")
    service.run(name)
    assert service.rows(name, "id, rain, lunch, _version") == [(0, 1, None, 2), (1, 1, None, 2), (2, None, 1, 3)]


@pytest.mark.parametrize(
    ("content", "words"),
    [("id,rain\nx,1\n", "No row is valid"), ("id,teachers\n1,a\n", "looks like"), ("rain\n1\n", "lacks id")],
)
def test_failing_file_makes_no_version(service, content, words):
    name = service.register(RECORD, evolve=True)
    assert words in service.load(name, content)["error"]
    assert len(versions(service, name)) == 1


def test_copy_with_an_added_column_is_not_counted_twice(service):
    name = service.register(RECORD, evolve=True)
    first = service.load(name, "id\n" + "".join(f"{n}\n" for n in range(100)))
    wider = "id,rain\n" + "".join(f"{n},1\n" for n in range(100))
    assert "rows are already in" in service.load(name, wider)["error"]
    assert len(versions(service, name)) == 1
    assert service.load(name, wider, replaces=first["pid"])["version"] == 2


def test_column_that_would_change_a_dataset_is_refused(service):
    school = service.register(schema(id="integer", district="string"), "dimension")
    name = service.register(RECORD, evolve=True)
    service.derive(
        name, join=[{"dimension": school, "using": "id"}], group_by=["district"], measures={"n": {"count": "id"}}
    )
    assert "cannot gain district" in service.load(name, "id,district\n1,a\n")["error"]
    assert len(versions(service, name)) == 1


def test_spec_stays_as_it_is_unless_asked(service):
    name = service.register(RECORD)
    assert service.load(name, "id,rain\n1,1\n")["version"] == 1
