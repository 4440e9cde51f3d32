"""The calls that are made both of a release, to record what it shows, and of today's service, to compare."""

import json
from contextlib import contextmanager

from tests.harness import eventually
from tests.upgrade.snapshot import SOURCE_URL_PLACEHOLDER


@contextmanager
def signed_in(service, token):
    """Makes the service's calls with this token in place of the admin's."""
    admin = service.http
    with service.client(token) as client:
        service.http = client
        try:
            yield
        finally:
            service.http = admin


def get(service, path):
    response = service.http.get(path)
    assert response.status_code == 200, f"{path}: {response.text}"
    return response


def reply(service, path, source_url):
    """The JSON at a path, without the port of the sources' server, which differs each time."""
    return json.loads(get(service, path).text.replace(source_url, SOURCE_URL_PLACEHOLDER))


def table(service, name):
    """A table's column types, and its rows with each value as Postgres prints it."""
    types = service.sql(
        "SELECT column_name, data_type FROM information_schema.columns"
        " WHERE table_schema = 'ingestion' AND table_name = $1 ORDER BY ordinal_position",
        name,
    )
    cells = ", ".join(f'"{column}"::text' for column, _ in types)
    rows = service.sql(f'SELECT {cells} FROM ingestion."{name}" ORDER BY {cells}')
    return {"types": dict(types), "rows": [dict(zip(dict(types), row, strict=True)) for row in rows]}


def export(service, name):
    """The sorted lines of a spec's CSV export, with the rows that later ones have replaced."""
    response = service.http.post("/query?format=csv", content=json.dumps({"name": name, "replaced": True}))
    assert response.status_code == 200, f"{name}: {response.text}"
    header, *rows = response.text.splitlines()
    return [header, *sorted(rows)]


def pull(service, source_id):
    """Pulls a source, and gives the pull's summary once its files have loaded."""
    run_id = service.call("PUT", f"/data_sources/{source_id}/activate")["run_id"]

    def finished():
        [summary] = service.call("GET", f"/data_sources/{source_id}/metrics/run_summary", run_id=run_id)["metrics"]
        return summary["status"] not in ("NOT_STARTED", "IN_PROGRESS") and summary

    return eventually(finished)
