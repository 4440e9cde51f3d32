"""Clients that send without pause, remember what they were told, and at the end hold the service to it."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2

from tests.faults.rig import misplaced, unfinished
from tests.harness import PATIENCE_SECONDS, TOKEN, eventually, schema

SCHOOLS = 12
MARK = schema(["id", "school", "n"], id="integer", school="integer", n={"type": "integer", "minimum": 0})
SCHOOL = schema(["school", "district"], school="integer", district={"type": "integer", "minimum": 0})


class Traffic:
    """Each batch that is sent has one invalid row. Each request goes to one of `urls`; `pace` stretches the pauses."""

    def __init__(self, service, seed, pace=1):
        self.service, self._seed, self._pace, self._ids = service, seed, pace, count()
        self.urls = [service.url]
        self.schools = service.register(SCHOOL, "dimension", key=["school"], schedule="@arrival")
        self.appended = service.register(MARK, schedule="@arrival")
        self.keyed = service.register(MARK, key=["id"], schedule="@arrival")
        self.totals = {
            name: service.derive(
                name,
                join=[{"dimension": self.schools, "using": "school"}],
                group_by=["district"],
                measures={"total": {"sum": "n"}, "most": {"max": "n"}},
            )
            for name in (self.appended, self.keyed)
        }
        self.acknowledged = {name: [] for name in (self.schools, self.appended, self.keyed)}
        self.unanswered = []  # batches sent once with no key, which may or may not have been kept
        self._stopping = threading.Event()

    def __enter__(self):
        senders = [self._requests, self._requests, self._without_key, self._uploads, self._corrections, self._moves]
        self._pool = ThreadPoolExecutor(len(senders))
        self._senders = [self._pool.submit(self._keep_sending, each, at) for at, each in enumerate(senders)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for sender in self._senders:
            sender.result()

    def await_progress(self):
        def batches():
            for sender in self._senders:
                assert not sender.done(), sender.exception()
            return sum(map(len, self.acknowledged.values()))

        before = batches()
        eventually(lambda: batches() >= before + 4)

    def _keep_sending(self, send, number):
        chance, headers = random.Random(f"{self._seed} {number}"), {"Authorization": f"Bearer {TOKEN}"}
        with httpx2.Client(headers=headers, timeout=60, trust_env=False) as http:
            while not self._stopping.wait(self._pace * chance.uniform(0.02, 0.2)):
                send(http, chance)

    def _marks(self, chance, ids):
        rows = [{"id": each, "school": chance.randrange(SCHOOLS), "n": chance.randrange(100)} for each in ids]
        return [*rows, {"id": -1, "school": 0, "n": -1}]

    def _new_marks(self, chance, rows):
        return self._marks(chance, [next(self._ids) for _ in range(rows)])

    def _requests(self, http, chance):
        self._insist(self._json, http, self.appended, self._new_marks(chance, 5))

    def _uploads(self, http, chance):
        self._insist(self._csv, http, self.appended, self._new_marks(chance, chance.choice([3, 150])))
        self._stopping.wait(0.3)

    def _without_key(self, http, chance):
        rows = self._new_marks(chance, 5)
        is_kept = self._is_acknowledged(http, self._json(self.appended, rows) | {"headers": None})
        (self.acknowledged[self.appended] if is_kept else self.unanswered).append(rows[:-1])

    def _corrections(self, http, chance):
        rows = self._marks(chance, chance.choices(range(2000), k=10))
        self._insist(chance.choice([self._json, self._json, self._csv]), http, self.keyed, rows)
        self._stopping.wait(0.2)

    def _moves(self, http, chance):
        rows = [{"school": each, "district": chance.randrange(4)} for each in chance.sample(range(SCHOOLS), 4)]
        self._insist(chance.choice([self._json, self._csv]), http, self.schools, [*rows, {"school": 0, "district": -1}])
        self._stopping.wait(0.7)

    def _kind(self, name):
        return "dimension" if name == self.schools else "event"

    def _json(self, name, rows):
        kind, headers = self._kind(name), {"Idempotency-Key": str(next(self._ids))}
        return {"url": f"/ingestion/{kind}", "json": {f"{kind}_name": name, kind: rows}, "headers": headers}

    def _csv(self, name, rows):
        content = "".join(",".join(map(str, cells)) + "\n" for cells in [rows[0], *(row.values() for row in rows)])
        form = {"ingestion_type": self._kind(name), "ingestion_name": name}
        return {"url": "/ingestion/csv", "data": form, "files": {"file": ("data.csv", content.encode())}}

    def _insist(self, request_for, http, name, rows):
        request, deadline = request_for(name, rows), time.monotonic() + 2 * PATIENCE_SECONDS
        while not self._is_acknowledged(http, request):
            assert time.monotonic() < deadline, "the service did not come back"
            time.sleep(0.1)
        self.acknowledged[name].append(rows[:-1])

    def _is_acknowledged(self, http, request):
        http.base_url = random.choice(self.urls)
        try:
            reply = http.post(**request)
        except httpx2.TransportError:
            return False
        assert reply.status_code in (200, 429, 503), f"{reply.status_code} {reply.text}"
        return reply.status_code == 200

    def assert_nothing_lost(self, rig):
        """Call this once the traffic has stopped, with a service that is still running."""
        eventually(lambda: not any(state != "Error" for _, state in unfinished(rig)), seconds=120)
        assert rig.sql("SELECT pid, error FROM ingestion.file_tracker WHERE file_status <> 'Archived'") == []
        self._check_tables()
        if misplaced(rig):
            rig.restart()  # rather than wait for the next sweep
        with suppress(AssertionError):
            eventually(lambda: not misplaced(rig), seconds=10)
        assert misplaced(rig) == set()
        files, rows = rig.sql("SELECT count(*), sum(processed_data_count) FROM ingestion.file_tracker")[0]
        print(f"{files} files, {rows} rows")

    def _check_tables(self):
        service, stored = self.service, self.service.rows(self.appended, "id, school, n")
        ids = {row[0] for row in stored}
        kept = [*self.acknowledged[self.appended], *(rows for rows in self.unanswered if rows[0]["id"] in ids)]
        assert stored == sorted(_tuples(kept))
        latest = sorted({row[0]: row for row in _tuples(self.acknowledged[self.keyed])}.values())
        assert service.rows(self.keyed, "id, school, n") == latest
        districts = dict(_tuples(self.acknowledged[self.schools]))
        assert service.rows(self.schools, "school, district") == sorted(districts.items())

        for name, rows in ((self.appended, stored), (self.keyed, latest)):
            totals, most = Counter(), Counter()
            for district, n in ((districts[school], n) for _, school, n in rows if school in districts):
                totals[district] += n
                most[district] = max(most[district], n)
            expected = [(district, totals[district], most[district]) for district in sorted(totals)]
            assert service.rows(self.totals[name], "district, total, most") == expected

        counts = "sum(processed_data_count), sum(error_data_count) FROM ingestion.file_tracker"
        assert service.sql(f"SELECT {counts} WHERE ingestion_name = $1", self.appended) == [(len(stored), len(kept))]
        assert service.sql("SELECT sum(rows) FROM cubemill.runs")[0][0] == service.sql(f"SELECT {counts}")[0][0]


def _tuples(batches):
    return [tuple(row.values()) for rows in batches for row in rows]
