"""`Client`: uploads frames and files, reads rows, and calls any other route."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, Self

import httpx2

from cubemill.client.queries import Sort, Where, as_names, query_body
from cubemill.client.results import FileFailed, Question, RowError, UploadResult, is_finished
from cubemill.client.transport import ErrorResponse, Reply, Transport, choices_of, code_of, read_json
from cubemill.client.uploads import Data, open_data, option_fields, spec_fields
from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.serialization import as_text, encode_json

if TYPE_CHECKING:
    import polars as pl

KINDS = ("dimension", "event", "dataset")

_PAGE_SIZE = 10_000
_FIRST_POLL_SECONDS = 0.02
_MAX_POLL_SECONDS = 1


class Client:
    """A connection to the service at `url`. Threads may share it.

    While the service is busy or restarting, a request that is safe to repeat is retried for `retry_seconds`.
    """

    def __init__(self, url: str, token: str, *, retry_seconds: float = 60) -> None:
        self._transport = Transport(url, token, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def upload(
        self,
        data: Data,
        /,
        to: str,
        *,
        run: bool = True,
        file_name: str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> UploadResult:
        """Sends a frame, or the file at a path, to the spec called `to`, and waits until it is loaded.

        With `run=False`, or a token that may only send, the load is left to the spec's schedule. `options` are those
        of an upload, such as `replaces=18` or `date_format="%d/%m/%Y"`. Raises `Question` if the data could mean two
        things, and `FileFailed` if none of it can be loaded.
        """
        fields = {**option_fields(options), **spec_fields(to, self.spec_kinds(), "to=")}
        again = partial(self.upload, data, to, run=run, file_name=file_name, idempotency_key=idempotency_key, **options)
        with open_data(data, file_name, to) as (name, content), _asking(again):
            reply = self.send_upload(name, content, fields, idempotency_key)
        return self._result(reply, to, again, run=run)

    def reingest(self, pid: int, /, *, run: bool = True, **options: object) -> UploadResult:
        """Reads a stored file again, as with the options of a choice, and then goes on as `upload` does."""
        spec_name = self.get(f"/ingestion/files/{pid}")["ingestion_name"]
        again = partial(self.reingest, pid, run=run, **options)
        with _asking(again):
            reply = self.send_reingest(pid, option_fields(options))
        return self._result(reply, spec_name, again, run=run)

    def errors(self, pid: int) -> list[RowError]:
        """Every reason for which a row of this file was rejected."""
        errors = self.get_all(f"/ingestion/files/{pid}/errors", "errors", size=_PAGE_SIZE)
        return [RowError.from_reply(error) for error in errors]

    def query(
        self,
        name: str,
        *,
        columns: str | Iterable[str] | None = None,
        where: Where | None = None,
        sort: Sort | None = None,
        limit: int | None = None,
        **others: object,
    ) -> "pl.DataFrame":
        """All the matching rows of an event, dimension or dataset, as they were at one moment. Numbers are decimals.

        `where` is an expression, or maps columns to values. It and `others`, such as `group_by`, go to `POST /query`.
        """
        import polars as pl

        if columns is not None:
            others["columns"] = as_names(columns)
        body = query_body(name, sort, {"where": where, "limit": limit, **others})
        return pl.read_parquet(self._call_repeatable("/query", body, format="parquet").content)

    def run(self, pipeline_name: str) -> Reply:
        """Loads a pipeline's waiting files now, and returns the finished run."""
        started = read_json(self._call_repeatable("/ingestion/pipeline", {"pipeline_name": pipeline_name}))
        return self.poll(f"/ingestion/runs/{started['run_id']}", lambda run: run["status"] != "running")

    def call(self, method: str, path: str, body: object = None, **query: object) -> Reply:
        """Calls any route that takes and gives JSON. Fractions in the reply are `Decimal`s."""
        request = _json_request(body, query)
        return read_json(self._transport.request(method, path, is_repeatable=method.upper() == "GET", **request))

    def get(self, path: str, **query: object) -> Reply:
        return self.call("GET", path, **query)

    def get_all(self, path: str, name: str, **query: object) -> list[Reply]:
        """Fetches every page, and joins the lists called `name`."""
        items = []
        page = 1
        while page:
            reply = self.get(path, page=page, **query)
            items += reply[name]
            page = reply["next_page"]
        return items

    def poll(self, path: str, is_done: Callable[[Reply], object], **query: object) -> Reply:
        """Fetches `path`, at growing intervals, until `is_done` accepts the reply."""
        pause = _FIRST_POLL_SECONDS
        while True:
            reply = self.get(path, **query)
            if is_done(reply):
                return reply
            time.sleep(pause)
            pause = min(pause * 1.5, _MAX_POLL_SECONDS)

    def stream(
        self, method: str, path: str, body: object = None, **query: object
    ) -> AbstractContextManager[httpx2.Response]:
        """Gives a download's response before its content is read. It is not retried, as a part may have been used."""
        return self._transport.stream(method, path, **_json_request(body, query))

    def wait_for_file(self, pid: int) -> Reply:
        """The file's entry, once nothing more will happen to it until a schedule or a request loads it."""
        return self.poll(f"/ingestion/files/{pid}", is_finished)

    def wait_for_upload(self, reply: Reply) -> Reply | None:
        """Waits for the file that an upload's reply names. None if that is an earlier copy that is hidden from us."""
        try:
            return self.wait_for_file(reply["pid"])
        except ErrorResponse as error:
            if reply["duplicate"] and error.code is Code.NOT_FOUND:
                return None
            raise

    def spec_kinds(self) -> dict[str, str]:
        """The kind of each registered spec, by its name in lower case."""
        return {spec[f"{kind}_name"].lower(): kind for kind in KINDS for spec in self.get(f"/spec/{kind}")["specs"]}

    def send_upload(
        self, file_name: str, content: BinaryIO, fields: Mapping[str, object], idempotency_key: str | None = None
    ) -> Reply:
        """Uploads a file without waiting. It always has an idempotency key, so that a retry cannot load it twice."""
        key = idempotency_key or secrets.token_urlsafe(16)
        if not (key.isascii() and key.isprintable()):
            raise Invalid("An idempotency key takes only printable ASCII characters")
        return self._send_form("/ingestion/csv", file_name, content, fields, {"Idempotency-Key": key.strip()})

    def send_dry_run(self, path: str, file_name: str, content: BinaryIO, fields: Mapping[str, object]) -> Reply:
        """Sends a file to a route that stores nothing."""
        return self._send_form(path, file_name, content, fields, {})

    def send_reingest(self, pid: int, fields: Mapping[str, object]) -> Reply:
        """Has a stored file read again, without waiting. The same request again gets the same file."""
        return read_json(self._call_repeatable(f"/ingestion/files/{pid}/reingest", _as_text(fields)))

    def _send_form(
        self, path: str, file_name: str, content: BinaryIO, fields: Mapping[str, object], headers: Mapping[str, str]
    ) -> Reply:
        form = {"data": _as_text(fields), "files": {"file": (file_name, content)}}  # each try rewinds the file
        return read_json(self._transport.request("POST", path, is_repeatable=True, headers=headers, **form))

    def _call_repeatable(self, path: str, body: object, **query: object) -> httpx2.Response:
        """Posts to a route on which the same request twice does no more than once."""
        return self._transport.request("POST", path, is_repeatable=True, **_json_request(body, query))

    def _result(self, reply: Reply, spec_name: str, again: Callable[..., UploadResult], *, run: bool) -> UploadResult:
        """Follows a file that the service has accepted to its end."""
        pid = reply["pid"]
        if run:
            self._run_if_allowed(f"{spec_name}_pipeline")
        entry = self.wait_for_upload(reply)
        if entry is None:
            message = f"Someone else has sent the same file already, as file {pid}, so this copy is not loaded."
            choice = Choice("These are new rows: add them", {"force": "true"})
            raise Question(message, Code.DUPLICATE_FILE, [choice], None, again)
        if entry["choices"]:
            raise Question(entry["error"], code_of(entry), choices_of(entry), pid, partial(self.reingest, pid, run=run))
        errors = []
        if entry["error_data_count"]:
            page = self.get(f"/ingestion/files/{pid}/errors", size=_PAGE_SIZE)
            errors = [RowError.from_reply(error) for error in page["errors"]]
        result = UploadResult.from_entry(entry, errors, duplicate=reply["duplicate"])
        if entry["file_status"] in ("Error", "Deleted"):
            raise FileFailed(result)
        return result

    def _run_if_allowed(self, pipeline_name: str) -> None:
        try:
            self.run(pipeline_name)
        except ErrorResponse as error:
            if error.status not in (400, 403):  # the first is for a pipeline that is hidden from the token
                raise


@contextmanager
def _asking(send_again: Callable[..., UploadResult]) -> Iterator[None]:
    """Raises a refusal that has choices as a question, which is answered by sending the request again."""
    try:
        yield
    except ErrorResponse as error:
        if error.choices:
            raise Question(str(error), error.code, error.choices, None, send_again) from None
        raise


def _json_request(body: object, query: Mapping[str, object]) -> dict[str, object]:
    return {
        "content": None if body is None else encode_json(body),
        "headers": {"Content-Type": "application/json"},
        "params": _as_text(query) or None,  # an empty mapping would drop a query that the path has
    }


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: as_text(value) for name, value in values.items() if value is not None}
