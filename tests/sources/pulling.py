"""A service with sources, and the steps of a user who makes one and pulls it."""

from urllib.parse import urlencode

from tests.harness import Service, eventually, unique

ENDED = ("COMPLETE", "PARTIAL", "ERROR")


class PullingService(Service):
    def __init__(self, data_dir, **settings):
        self.allowed = data_dir / "allowed"
        allowing = {"source_allowed_hosts": "127.0.0.1", "source_allowed_paths": self.allowed}
        super().__init__(data_dir, **{**allowing, "inbox_settle_seconds": 0.05, **settings})

    def folder(self):
        (path := self.allowed / unique("folder")).mkdir(parents=True)
        return path

    def source(self, source_type, config, into, kind="event", *, credentials=None, **fields):
        """Makes a source that feeds the spec `into`, and gives its id."""
        body = {"name": unique("source"), "source_type": source_type, "source_config": config}
        body |= {"ingestion_type": kind, "ingestion_name": into, **fields}
        if credentials is not None:
            body["data_credentials"] = {"name": unique("credentials"), "credentials": credentials}
        return self.call("POST", "/data_sources", body)["id"]

    def activate(self, source):
        """Starts a pull, and gives its id."""
        return self.call("PUT", f"/data_sources/{source}/activate")["run_id"]

    def metrics(self, source, view, **filters):
        return self.call("GET", f"/data_sources/{source}/metrics/{view}?{urlencode(filters)}")["metrics"]

    def summary(self, source, run_id):
        return self.metrics(source, "run_summary", run_id=run_id)[0]

    def fetched(self, source, run_id):
        """The pull's summary, once it has fetched all that it will."""
        return eventually(lambda: (run := self.summary(source, run_id))["finished_at"] and run)

    def outcome(self, source, run_id):
        """The pull's summary, once its files have been loaded or have failed."""
        if self.fetched(source, run_id)["files"]:
            stored = self.call("GET", f"/data_sources/{source}")
            for name in {each["ingestion_name"] for each in (stored, *stored["routes"])} - {None}:
                self.run(name)
        return eventually(lambda: (run := self.summary(source, run_id))["status"] in ENDED and run)

    def pull(self, source):
        """Pulls once and loads. The summary has `status`, `error`, `files`, `records`, `errors` and `size`."""
        return self.outcome(source, self.activate(source))
