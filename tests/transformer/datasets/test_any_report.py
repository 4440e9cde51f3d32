"""Whatever is sent, replaced, deleted or undone, each dataset of `report_cases` equals its plain SQL.

For a longer search: `HISTORIES=20 pytest tests/transformer/datasets/test_any_report.py`.
"""

import os
import random
import re
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.harness import Service, encode_json, schema, unique
from tests.transformer.datasets import launcher
from tests.transformer.datasets.report_cases import CASES, DAYS
from tests.transformer.datasets.test_any_history import TUNINGS, as_cell

FIELDS = {
    "id": ("integer", range(12)),
    "date": ("date", [*DAYS, None]),
    "at": ("date-time", ["2024-03-31T18:29:59+00:00", "2024-03-31T18:30:00+00:00", "2024-07-01T12:00:00+00:00", None]),
    "school": ("string", ["s1", "s1", "s2", "s2", "007", None]),
    "grade": ("integer", [5, 6, 7, None]),
    "present": ("integer", [*range(-2, 9), None]),
    "marked": ("integer", [0, 3, 8, None]),
    "score": ("number", [Decimal("0.1"), Decimal("0.10"), Decimal("2.675"), Decimal(-1), Decimal(7), None]),
    "served": ("integer", [1, 2, 5, 40, None]),
    "block": ("string", ["b1", "b2", "b3", None]),
    "seats": ("integer", [10, 25, None]),
    "zone": ("integer", [1, 2, None]),
    "opened": ("date", [None, None, *DAYS[1:4]]),
    "closed": ("date", [None, None, None, *DAYS[3:]]),
}
EVENT = ["id", "date", "at", "school", "grade", "present", "marked", "score"]
SENT = {  # kind, columns, options
    "log": ("event", EVENT, {}),
    "marks": ("event", EVENT, {"key": ["id"]}),
    "meals": ("event", ["date", "school", "served"], {"key": ["date", "school"]}),
    "register": (
        "dimension",
        ["school", "block", "seats", "opened", "closed"],
        {"key": ["school"], "history": {"from": "opened", "to": "closed"}},
    ),
    "blocks": ("dimension", ["block", "zone"], {"key": ["block"]}),
}
STEPS = 12


class World:
    def __init__(self, service, rng):
        self.service, self.rng = service, rng
        prefix = unique()
        self.names = {name: f"{prefix}_{name}" for name in (*SENT, *CASES)}
        self.tables = {name: f"ingestion.{real}" for name, real in self.names.items()}
        self.files = {name: [] for name in SENT}  # the pid and the rows of each that counts
        self.replaced = {}
        self.defined = []
        self.last_day = date(2025, 2, 1)
        for name, (kind, columns, options) in SENT.items():
            record = schema(**{column: FIELDS[column][0] for column in columns})
            service.call("POST", f"/spec/{kind}", {f"{kind}_name": self.names[name], "schema": record, **options})

    def define(self, names):
        spec_name = re.compile(rf'(?<=[" ])({"|".join(self.names)})(?=[".])')
        for name in names:
            document = encode_json({"dataset_name": name, **CASES[name].definition}).decode()
            self.service.call("POST", "/spec/dataset", spec_name.sub(lambda found: self.names[found[0]], document))
            self.defined.append(name)

    def upload(self, name, place=None, row_count=None, **values):
        kind, columns, options = SENT[name]
        choices = {column: values.get(column, FIELDS[column][1]) for column in columns}
        choices |= {column: [each for each in choices[column] if each is not None] for column in options.get("key", ())}
        row_count = row_count or self.rng.randint(1, 4 if kind == "dimension" else 12)
        rows = [{column: self.rng.choice(choices[column]) for column in columns} for _ in range(row_count)]
        lines = [columns, *([as_cell(row[column]) for column in columns] for row in rows)]
        fields = {"force": True, "confirm": "drops_used_rows"}
        files = self.files[name]
        if place is not None:
            fields["replaces"] = files[place][0]
        entry = self.service.load(self.names[name], "\n".join(map(",".join, lines)), kind, **fields)
        assert entry["file_status"] == "Archived", entry
        places = slice(len(files), None) if place is None else slice(place, place + 1)
        self.replaced[entry["pid"]] = files[places]
        files[places] = [(entry["pid"], rows)]

    def upload_later_days(self, name):
        self.last_day += timedelta(days=self.rng.choice([2, 200]))
        days = [self.last_day - timedelta(days=1), self.last_day]
        self.upload(name, row_count=12, date=days, at=[f"{day}T12:00:00+00:00" for day in days], id=range(12, 5000))

    def delete(self, name, place):
        pid, _ = self.files[name][place]
        self.service.call("DELETE", f"/ingestion/files/{pid}")
        self.files[name][place : place + 1] = self.replaced.pop(pid)

    def step(self):
        name = self.rng.choice(["register", "register", "marks", *SENT])
        action = self.rng.choice(["add", "add", "replace", "delete", "later"])
        if action == "later" and SENT[name][0] == "event":
            self.upload_later_days(name)
        elif action == "replace" and self.files[name]:
            self.upload(name, self.rng.randrange(len(self.files[name])))
        elif action == "delete" and self.files[name]:
            self.delete(name, self.rng.randrange(len(self.files[name])))
        else:
            self.upload(name)

    def check(self):
        latest = {(row["school"], row["opened"]): row for _, rows in self.files["register"] for row in rows}
        stored = self.query("SELECT school, block, seats, opened::text, closed::text FROM {register}")
        assert stored == Counter(tuple(row.values()) for row in latest.values())
        for name in self.defined:
            case = CASES[name]
            stored = self.query(f"SELECT * FROM datasets.{self.names[name]}")
            assert stored == self.query(case.sql), name
            if case.unmatched:
                reply = self.service.call("GET", f"/spec/dataset/{self.names[name]}/unmatched")
                listed = Counter((each["key"]["school"], each["rows"]) for each in reply["keys"])
                assert listed == self.query(case.unmatched), name
                assert reply["rows"] == sum(row_count for _, row_count in listed)

    def verify(self):
        for name in self.defined:
            result = self.service.call("POST", f"/spec/dataset/{self.names[name]}/verify")
            assert result["ok"], (name, result)

    def query(self, text):
        """The rows, with numbers rounded to nine places, as `percentile_cont` works in floating point."""
        rows = self.service.sql(text.format(**self.tables))
        return Counter(tuple(round(each, 9) if isinstance(each, Decimal) else each for each in row) for row in rows)


@pytest.mark.parametrize("tuning", TUNINGS)
def test_every_report_equals_its_plain_sql_after_each_step(database_url, tmp_path, tuning):
    thresholds, expected_strategies = TUNINGS[tuning]
    service = Service(tmp_path, database_url=database_url)
    service.command = launcher.command(thresholds)
    with service:
        for number in range(int(os.environ.get("HISTORIES", "1"))):
            rng = random.Random(f"{tuning} {number}")
            world = World(service, rng)
            defined_first = rng.randint(len(CASES) // 2, len(CASES))  # the others are filled from stored rows
            world.define(list(CASES)[:defined_first])
            for name in rng.sample(list(SENT), len(SENT)):
                world.upload(name)
            world.define(list(CASES)[defined_first:])
            for _ in range(STEPS):
                world.check()
                world.step()
            world.upload_later_days("marks")
            world.upload_later_days("log")
            world.check()
            world.verify()
    assert launcher.strategies_used(service) >= expected_strategies - {"unchanged rows"}
