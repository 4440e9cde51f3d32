"""The routes that admit a caller who has a row scope. Every other route refuses one, so a new route starts closed.

A handler that is listed here must read rows only through `Visibility.scope_plan`, as `Selection` does, find files only
through `Visibility`, and store the caller's scope with what it sends.
"""

from cubemill.spec.model import Kind

_OF_A_FILE = ("", "/errors", "/errors.csv", "/errors.xlsx", "/faults", "/rejected", "/warnings")

SCOPED_ROUTES = frozenset(
    {
        "GET /me",
        # Specs
        *(f"GET /spec/{kind}{rest}" for kind in Kind for rest in ("", "/{name}")),
        "GET /spec/pipeline",
        "GET /spec/schedule",
        "GET /ingestion/grammar/{type}",
        # Reading
        "POST /query",
        "GET /query/{name}",
        "GET /spec/event/{name}/coverage",
        "GET /spec/dataset/{name}/unmatched",
        # Sending
        *(f"POST /ingestion/{rest}" for rest in (*Kind, "csv", "file", "new_programs", "validate")),
        "POST /ingestion/national_programs",
        "POST /ingestion/telemetryEvent",
        # Files
        "GET /ingestion/file-status",
        "GET /ingestion/files",
        *(f"GET /ingestion/files/{{pid}}{rest}" for rest in _OF_A_FILE),
        "POST /ingestion/files/{pid}/reingest",
        "DELETE /ingestion/files/{pid}",
        "GET /ingestion/overview",
        # Runs
        "POST /ingestion/pipeline",
        "GET /ingestion/runs",
        "GET /ingestion/runs/{run_id}",
    }
)
