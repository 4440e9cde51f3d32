"""A real service in a process of its own, and a client that speaks to it as users do."""

import asyncio
import os
import re
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg
import httpx2

from cubemill.core.serialization import as_text, decode_json, encode_json
from cubemill.store.db.embedded import embedded_url

TOKEN = "test-token"
SHARED = Path(__file__).parents[2] / "shared"
PATIENCE_SECONDS = 60


def unique(prefix="t"):
    """A name of its own, so that tests can share one service."""
    return f"{prefix}_{uuid.uuid4().hex[:10]}"


def schema(required=(), **fields):
    """A record's schema. A field is a type's name, `date`, `date-time`, or its whole schema."""

    def spelt_out(field):
        if field in ("date", "date-time"):
            return {"type": "string", "format": field}
        return {"type": field} if isinstance(field, str) else field

    properties = {name: spelt_out(field) for name, field in fields.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


def eventually(look, seconds=PATIENCE_SECONDS):
    """What `look` gives once that is true."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, f"still {seen!r} after {seconds} s"
        time.sleep(0.02)
    return seen


def sql(url, query, *arguments):
    """Rows as tuples."""

    async def fetch():
        connection = await asyncpg.connect(url, server_settings={"timezone": "UTC"})
        try:
            return [tuple(row) for row in await connection.fetch(query, *arguments)]
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:  # this thread may have an event loop already, such as Playwright's
        return thread.submit(asyncio.run, fetch()).result()


class Service:
    """`settings` are given without their prefix. With no `database_url` it runs its own embedded Postgres."""

    def __init__(self, data_dir, **settings):
        self.data_dir = Path(data_dir)
        self.data_dir.mkdir(parents=True, exist_ok=True)
        self.settings = {"admin_token": TOKEN, **settings}
        self.database_url = settings.get("database_url") or embedded_url(self.data_dir / ".cubemill")
        self.log = self.data_dir / f"{unique('service')}.log"
        self.command = (sys.executable, "-m", "cubemill")
        self.process = self.http = None

    def launch(self, command=None):
        """Without waiting for it to listen."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CUBEMILL_")}
        environment |= {f"CUBEMILL_{name.upper()}": str(value) for name, value in self.settings.items()}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [
                    *(command or self.command),
                    "serve",
                    "--data-dir",
                    self.data_dir,
                    "--port",
                    str(self.settings.get("port", 0)),
                ],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def start(self, command=None):
        self.launch(command)
        found = re.search(r"http://\S+", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.url = found[0]
        self.http = self.client(self.settings["admin_token"])
        return self

    def refusal(self):
        """What the service says as it refuses to start."""
        self.log.write_text("")
        self.launch()
        try:
            self.process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self.process.kill()
        assert self.process.returncode == 1
        return self.log.read_text()

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)

    def stop(self, *, kill=False):
        self.http.close()
        self.process.kill() if kill else self.process.terminate()
        self.process.communicate(timeout=PATIENCE_SECONDS)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def call(self, method, path, body=None, *, status=200, headers=None, **params):
        """The reply's JSON. Numbers keep their digits both ways."""
        content = body if body is None or isinstance(body, str | bytes) else encode_json(body)
        reply = self.http.request(method, path, content=content, params=params or None, headers=headers)
        assert reply.status_code == status, f"{reply.status_code} {reply.text}\n{self.log.read_text()[-3000:]}"
        return decode_json(reply.content)

    def register(self, record=None, kind="event", **document):
        """Registers a spec under a new name, and gives the name."""
        name = unique(kind[:3])
        self.call(
            "POST",
            f"/spec/{kind}",
            {f"{kind}_name": name, **({"schema": record} if record else {}), **document},
        )
        return name

    def derive(self, source, **definition):
        return self.register(kind="dataset", **{"from": source}, **definition)

    def send(self, name, records, kind="event", **options):
        return self.call("POST", f"/ingestion/{kind}", {f"{kind}_name": name, kind: records}, **options)

    def upload(
        self,
        name,
        content,
        kind="event",
        *,
        file_name="data.csv",
        status=200,
        path="/ingestion/csv",
        **fields,
    ):
        """The reply to the upload, without waiting for the check."""
        form = {key: as_text(value) for key, value in fields.items()}
        reply = self.http.post(
            path,
            data={"ingestion_type": kind, "ingestion_name": name, **form},
            files={"file": (file_name, content.encode() if isinstance(content, str) else content)},
        )
        assert reply.status_code == status, f"{reply.status_code} {reply.text}\n{self.log.read_text()[-3000:]}"
        return decode_json(reply.content)

    def run(self, name):
        return self.call("POST", "/ingestion/pipeline", {"pipeline_name": f"{name}_pipeline"})

    def load(self, name, content, kind="event", **fields):
        """Uploads, runs the spec's pipeline, and gives the file's entry."""
        pid = self.upload(name, content, kind, **fields)["pid"]
        self.run(name)
        return self.entry(pid)

    def entry(self, pid):
        return self.call("GET", "/ingestion/file-status", pid=pid)["response"][0]

    def wait_for(self, pid, *states):
        return eventually(lambda: (entry := self.entry(pid))["file_status"] in states and entry)

    def errors(self, pid):
        return self.call("GET", f"/ingestion/files/{pid}/errors", size=10_000)["errors"]

    def sql(self, query, *arguments):
        return sql(self.database_url, query, *arguments)

    def rows(self, name, columns):
        """The given columns of a spec's table, sorted by them."""
        return self.sql(f'SELECT {columns} FROM ingestion."{name.lower()}" ORDER BY {columns}')
