"""`apply` changes everything or nothing, and `export` is its inverse."""

import json
import os
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubemill.cli import main
from cubemill.cli.yaml_output import yaml_lines
from cubemill.core.serialization import decode_yaml
from cubemill.core.slugs import unique_slugs
from tests.access.callers import MARKS, TOTALS, new_token
from tests.cli.test_cli import Result, actions
from tests.harness import TOKEN, schema, unique
from tests.sources.pulling import PullingService
from tests.transformer.cqube_format import add_pipeline, register_dataset
from tests.transformer.datasets import test_cqube_programme as programme

SECRET = "s3cret-of-the-test"
TABLES = (
    *("specs", "spec_versions", "pipelines", "schedules", "credentials", "sources", "polls", "sinks"),
    *("sink_schedules", "extractor_versions", "extractor_tags"),
)


@pytest.fixture
def cubemill(capsys):
    def run(service, *arguments, token=TOKEN):
        result = Result(main([*map(str, arguments), "--url", service.url, "--token", token]), *capsys.readouterr())
        assert SECRET not in result.out + result.err
        return result

    return run


@pytest.fixture
def apply(service, cubemill, write):
    return lambda documents, *options, **token: cubemill(
        service, "apply", write("all.json", documents), *options, **token
    )


@pytest.fixture
def empty_service(service, tmp_path):
    """Starts a service on a database of its own."""
    started = []

    def start(**settings):
        name = unique("db")
        service.sql(f"CREATE DATABASE {name}")
        url = service.database_url.replace("/postgres?", f"/{name}?")
        started.append(PullingService(tmp_path / name, database_url=url, **settings).start())
        return started[-1]

    yield start
    for each in started:
        each.stop()


def stored(service):
    return {table: sorted(service.sql(f"SELECT t::text FROM cubemill.{table} AS t")) for table in TABLES}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def loaded_event_and_dataset(service, apply, **token):
    event = {"event_name": unique(), "schema": MARKS}
    dataset = {"dataset_name": unique(), "from": event["event_name"], **TOTALS}
    assert apply([event, dataset], **token).code == 0
    service.load(event["event_name"], "school,marks\na,1\na,2\n")
    return event, dataset


def test_a_late_refusal_changes_nothing_and_a_dry_run_says_the_same(service, apply, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    event, dataset = loaded_event_and_dataset(service, apply)
    name = event["event_name"]
    documents = [
        event | {"schema": schema(["school"], school="string", marks="integer", remark="string")},
        dataset | {"measures": {"best": {"max": "marks"}}},
        {"event_name": unique(), "schema": MARKS},
        {"pipeline_name": f"{name}_pipeline", "scheduled_at": "0 6 1 1 *"},
        {"name": unique(), "credentials": {"token": {"env": "KEY"}}},
        {"name": unique(), "steps": [{"action": "goto", "url": service.url}, {"action": "table", "selector": "table"}]},
        {"name": unique(), "source_type": "rest", "status": "PAUSED", "credentials": {"token": {"env": "KEY"}}},
    ]
    sink = {"name": unique(), "sink_type": "folder", "sink_config": {"path": "/not/allowed"}, "query": {"name": name}}
    before = stored(service)

    refused = apply([*documents, sink])
    assert (refused.code, refused.out) == (1, "")
    assert f"The sink '{sink['name']}' in " in refused.err
    assert apply([*documents, sink], "--dry-run") == refused
    foreseen = apply(documents, "--dry-run", "--json")
    assert stored(service) == before
    assert service.rows(dataset["dataset_name"], "school, total") == [("a", 3)]
    assert service.call("GET", "/audit", subject=name, action="spec.update")["entries"] == []

    assert apply(documents, "--json").json["changes"] == foreseen.json["changes"]
    assert service.rows(dataset["dataset_name"], "school, best") == [("a", 2)]
    assert len(service.call("GET", "/audit", subject=name, action="spec.update")["entries"]) == 1
    after = stored(service)
    assert set(actions(apply(documents, "--json"))) == {"keep"}
    assert stored(service) == after


def test_a_dry_run_knows_what_the_stored_rows_forbid(service, apply):
    event, _ = loaded_event_and_dataset(service, apply)
    refused = apply(event | {"key": "school"}, "--dry-run")
    assert refused.code == 1
    assert apply(event | {"key": "school"}) == refused


RECORD = "schema: {type: object, properties: {n: {type: integer}}}"


def test_apply_reads_every_document_of_several_paths_once(service, cubemill, write, tmp_path):
    names = [unique() for _ in range(4)]
    write("specs/two.yaml", f"---\nevent_name: {names[0]}\n{RECORD}\n---\nevent_name: {names[1]}\n{RECORD}\n---\n")
    write("specs/later.yaml", "# nothing yet\n")
    (tmp_path / "specs/linked").symlink_to(write("common/a.yaml", f"event_name: {names[2]}\n{RECORD}").parent)
    (tmp_path / "specs/loop").symlink_to(tmp_path / "specs")
    paths = [tmp_path / "specs", tmp_path / "specs/two.yaml", write("one.yml", f"event_name: {names[3]}\n{RECORD}")]

    changes = cubemill(service, "apply", *paths, "--dry-run", "--json").json["changes"]

    assert sorted(change["name"] for change in changes) == sorted(names)
    assert "no file or folder" in cubemill(service, "apply", *paths, tmp_path / "absent").err
    assert "through a link" in cubemill(service, "export", tmp_path / "specs", "--overwrite").err


@pytest.mark.parametrize(
    ("file", "text", "refusal"),
    [
        ("a.yaml", "event_name: NAME\nrules: [{check: marks > 0}]\nrules: []", "line 3: the key 'rules' is at line 2"),
        ("a.json", '{"event_name": "NAME", "schema": {"a": 1, "a": 2}}', "The key 'a' comes twice"),
        ("a.yaml", "{pipeline_name: NAME_pipeline, scheduled_at: 0 19 * * *, timezon: Asia/Kolkata}", "'timezon'"),
        ("a.yaml", "{pipeline_name: NAME, scheduled_at: 0 19 * * *}", "is called NAME_pipeline"),
        ("a.yaml", "{pipeline_name: NAME_pipeline, scheduled_at: daily}", "a.yaml: scheduled_at 'daily' is not"),
        (
            "a.yaml",
            "{pipeline_name: p, pipeline_type: ingest_to_db, pipeline: [{event_name: NAME}], schedule: '@arrival'}",
            "Unknown key schedule",
        ),
    ],
)
def test_what_a_file_says_is_never_ignored(service, cubemill, write, file, text, refusal):
    name = service.register(MARKS)
    assert refusal.replace("NAME", name) in cubemill(service, "apply", write(file, text.replace("NAME", name))).err


def test_a_difference_says_where_it_is_and_a_file_is_told_to_follow_a_rename(service, apply):
    event, dataset = loaded_event_and_dataset(service, apply)
    renamed = event | {"schema": schema(["school"], school="string", score="integer"), "renamed": {"marks": "score"}}

    assert "use the new name in this file too" in apply([renamed, dataset]).err
    shown = apply([renamed, dataset | {"measures": {"total": {"sum": "score"}}}]).out
    assert "   schema:\n     properties:\n  -    marks: {type: integer}\n  +    score: {type: integer}\n" in shown


def test_an_editor_applies_only_what_the_single_routes_allow(service, apply):
    north = {"token": new_token(service, "editor", projects=["north"])["token"]}
    event, dataset = loaded_event_and_dataset(service, apply, **north)
    assert actions(apply([event, dataset], "--json", **north)) == ["keep", "keep"]
    wider = event | {"schema": schema(["school"], school="string", marks="integer", age="integer")}
    assert actions(apply([wider, dataset | {"group_by": ["age"]}], "--json", **north)) == ["update", "update"]
    assert service.call("GET", f"/spec/event/{event['event_name']}")["projects"] == ["north"]

    hidden = service.register(MARKS, projects=["south"])
    before = stored(service)
    for document, complaint in [
        ({"event_name": hidden, "schema": MARKS, "evolve": True}, "is taken"),
        ({"dataset_name": unique(), "from": hidden, **TOTALS}, "there is no such"),
        ({"pipeline_name": f"{hidden}_pipeline", "scheduled_at": "@arrival"}, "not Found"),
        (wider | {"projects": ["south"]}, "only its own projects"),
        ({"name": unique(), "source_type": "rest"}, "needs the role admin"),
    ]:
        assert complaint in apply([{"event_name": unique(), "schema": MARKS}, document], **north).err
    assert stored(service) == before


def fill(service):
    """Makes one of everything, in ways that no single document shows."""
    school = service.register(schema(school="string"), "dimension", key="school", projects=["north"])
    read = {"delimiter": "tab", "null_values": ["-", "no"], "max_invalid": Decimal("0.1"), "header_row": [1, 2]}
    event = service.register(MARKS, rules=[{"references": school}], read=read, schedule="0 6 1 1 *", projects=["north"])
    exact = {"type": "number", "maximum": Decimal("0.30000000000000000001"), "description": "1e5\n\u0085: #"}
    service.call(
        "PUT", f"/spec/event/{event}", {"schema": schema(["school"], school="string", marks="integer", x=exact)}
    )
    service.call("PUT", f"/spec/schedule/{event}_pipeline/pause")
    totals = service.derive(event, **TOTALS, join=[{"dimension": school, "using": "school"}])
    service.call("PUT", f"/spec/dataset/{totals}", {"projects": ["south"], "shared": True})
    loose = schema(id={"type": "integer", "shouldnotnull": True, "maximun": 3})
    service.call("POST", "/spec/event", {"program": "Mid Day", "input": loose, "evolve": True, "schedule": "@arrival"})
    service.load("Mid Day", "id,served\n1,2\n")
    service.call("DELETE", "/spec/schedule/Mid Day_pipeline")
    recipe = register_dataset(service, {"school": "string", "sum": "integer"}, ["school"], ["sum"], ["marks"])
    add_pipeline(service, event, recipe)
    service.call("PUT", f"/spec/dataset/{recipe}", {"shared": True})

    steps = [{"action": "goto", "url": "http://127.0.0.1:9"}, {"action": "table", "selector": "table"}]
    service.call("POST", "/extractors", {"name": "portal", "steps": steps})
    service.call("PUT", "/extractors/portal/tags/stable", {"version": 1})
    service.call("PUT", "/extractors/portal", {"steps": steps, "description": "second"})
    shared = service.call("POST", "/data_credentials", {"name": "office", "credentials": {"token": SECRET}})["id"]
    first = service.source("extractor", {"extractor": "portal", "tag": "stable"}, event, data_credentials=shared)
    service.source("rest", {"url": "http://127.0.0.1:9"}, event, name="../../up", after=first, data_credentials=shared)
    config = {"path": str(service.folder())}
    polled = {"poll_schedule": "0 6 1 1 *", "on_change": "append"}
    service.activate(service.source("folder", config, event, name="शाला", credentials={"key": SECRET}, **polled))
    sink = {"sink_type": "folder", "sink_config": config, "query": {"name": totals}}
    service.call("POST", "/data_sinks", sink | {"name": "Out", "schedule": "0 6 1 1 *", "paused": True})


def as_shown(service):
    """What the routes show, less the ids, times and versions that belong to one service."""
    local = ("pid", "id", "version", "created_at", "updated_at", "data_credentials", "after")
    lists = {f"/spec/{kind}": "specs" for kind in ("event", "dimension", "dataset")}
    lists |= {"/spec/pipeline": "pipelines", "/spec/schedule": "schedules", "/extractors/portal/versions": "versions"}
    lists |= {"/data_sources": "data_sources", "/data_sinks": "data_sinks"}
    return {
        path: sorted(
            json.dumps({key: value for key, value in entry.items() if key not in local}, sort_keys=True, default=str)
            for entry in service.call("GET", path)[name]
        )
        for path, name in lists.items()
    }


def test_an_export_applied_to_an_empty_service_gives_the_same(empty_service, cubemill, tmp_path, monkeypatch):
    test = empty_service(timezone="Asia/Kolkata")
    production = empty_service(source_allowed_paths=test.allowed)
    fill(test)
    folder = tmp_path / "release"
    exported = cubemill(test, "export", folder, "--json").json
    files = files_in(folder)
    assert len(files) == len(exported["files"])
    assert SECRET not in str(files)
    assert "sources/up.yaml" in files

    assert "Set CREDENTIALS_OFFICE_TOKEN" in cubemill(production, "apply", folder).err
    for variable in exported["variables"]:
        monkeypatch.setenv(variable, SECRET)
    assert set(actions(cubemill(production, "apply", folder, "--json"))) == {"create"}
    assert as_shown(production) == as_shown(test)
    cubemill(production, "export", tmp_path / "again")
    assert files_in(tmp_path / "again") == files
    for service in (production, test):
        before = stored(service)
        assert set(actions(cubemill(service, "apply", folder, "--json"))) == {"keep"}
        assert stored(service) == before

    editor = new_token(test, "editor", projects=["north"])["token"]
    cubemill(test, "export", tmp_path / "north", token=editor)
    assert {name.split("/")[0] for name in files_in(tmp_path / "north")} == {"dimensions", "events", "schedules"}


def test_renames_drops_and_a_new_key_are_promoted_to_a_service_that_holds_rows(
    empty_service, cubemill, write, tmp_path
):
    test, production = empty_service(), empty_service()
    first = [
        {"dimension_name": "school", "schema": schema(school="string", block="string"), "key": ["school"]},
        {"event_name": "marks", "schema": schema(school="string", marks="string", note="string")},
        {
            "dataset_name": "totals",
            "from": "marks",
            "join": [{"dimension": "school", "using": "school"}],
            "group_by": ["block"],
            "measures": {"notes": {"count": "note"}},
        },
    ]
    for service in (test, production):
        assert cubemill(service, "apply", write("first.json", first)).code == 0
    production.load("school", "school,block\na,north\n", "dimension")
    production.load("marks", "school,marks,note\na,1,x\na,2,y\n")
    changed = {"renamed": {"school": "code", "marks": "score"}, "dropped": ["note"], "key": ["code"]}
    second = [
        {"event_name": "marks", "schema": schema(code="string", score="integer"), **changed},
        first[2]
        | {"join": [{"dimension": "school", "using": {"code": "school"}}], "measures": {"n": {"sum": "score"}}},
    ]
    assert cubemill(test, "apply", write("second.json", second)).code == 0
    record = schema(code="string", points="integer")
    test.call("PUT", "/spec/event/marks", {"schema": record, "renamed": {"score": "points"}})
    folder = tmp_path / "release"
    cubemill(test, "export", folder)

    before = stored(production)
    assert "--deduplicate" in cubemill(production, "apply", folder).err
    assert cubemill(production, "apply", folder, "--deduplicate", "--dry-run").code == 0
    assert stored(production) == before
    assert cubemill(production, "apply", folder, "--deduplicate").code == 0
    assert production.rows("totals", "block, n") == [("north", 2)]
    for service in (test, production):
        assert set(actions(cubemill(service, "apply", folder, "--json"))) == {"keep"}


def test_export_replaces_or_removes_only_its_own_files_and_only_when_told(service, cubemill, tmp_path):
    project = unique()
    kept, gone = (service.register(MARKS, projects=[project]) for _ in range(2))
    token = new_token(service, "editor", projects=[project])["token"]
    folder = tmp_path / "out"
    assert [cubemill(service, "export", folder, token=token).code for _ in range(2)] == [0, 0]
    (folder / "README.md").write_text("ours")
    service.call("DELETE", f"/spec/event/{gone}")
    service.call("PUT", f"/spec/event/{kept}", {"schema": MARKS, "evolve": True})
    before = files_in(folder)

    assert "--overwrite" in cubemill(service, "export", folder, token=token).err
    (folder / "compose.yaml").write_text("a: b")
    assert "which no export wrote" in cubemill(service, "export", folder, "--overwrite", token=token).err
    (folder / "compose.yaml").unlink()
    assert files_in(folder) == before

    assert f"removed {folder}/events/{gone}.yaml" in cubemill(service, "export", folder, "--overwrite", token=token).out
    assert files_in(folder).keys() == {"README.md", f"events/{kept}.yaml"}
    assert "evolve: true" in files_in(folder)[f"events/{kept}.yaml"]


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")
def test_a_whole_cqube_programme_moves_to_another_service(empty_service, cubemill, shared, tmp_path):
    test, production = empty_service(), empty_service()
    programme.register(test, shared)
    cubemill(test, "export", tmp_path / "release")
    assert set(actions(cubemill(production, "apply", tmp_path / "release", "--json"))) == {"create"}
    assert set(actions(cubemill(production, "apply", tmp_path / "release", "--json"))) == {"keep"}
    for path in programme.data_files(shared):
        programme.load(production, path)
    programme.assert_tables_are_as_expected(production, shared)


@given(st.text() | st.text("0123456789.eE+-_:~= <#") | st.decimals(allow_nan=False, allow_infinity=False))
def test_what_is_written_as_yaml_reads_back_the_same(value):
    document = {str(value): value, "list": [value]}
    assert decode_yaml("\n".join(yaml_lines(document))) == document


def test_names_that_look_alike_get_different_slugs():
    slugs = unique_slugs(["Schools API", "a b", "a_b", "..", "शाला", "x" * 300])
    assert slugs["Schools API"] == "schools_api"
    assert unique_slugs(["शाला/भोजन"], ascii_only=False) == {"शाला/भोजन": "शाला_भोजन"}
    assert len(set(slugs.values())) == 6
    assert all(slug.isascii() and slug.isidentifier() and len(slug) < 120 for slug in slugs.values())
