"""Whatever happens to a source between pulls, one healthy pull leaves each of its rows in the table once."""

import os
import random
import shutil
import time
from itertools import count

import pytest

from tests.harness import schema
from tests.sources.pull.test_new_files import csv, fed
from tests.sources.pull.test_proof import edit, reset
from tests.sources.pulling import PullingService
from tests.sources.websites import Reply

LONG = bool(os.environ.get("LONG_TESTS"))
SEEDS = range(6 if LONG else 1)
ROUNDS = 10 if LONG else 6


class ChangingFolder:
    """A file has one change between two pulls: bytes cannot prove that one was both renamed and corrected."""

    def __init__(self, service, chance):
        self.service = service
        self.chance = chance
        self.numbers = count()
        self.root = service.folder()
        self.files = {}
        key = chance.choice([None, ["school"]])
        self.name, self.source = fed(service, self.root, key=key, on_change="replace")

    def change(self):
        if self.chance.random() < 0.2:
            self.edit_source()
        else:
            for path in list(self.files):
                self.chance.choice([self.grow, self.rename, self.move, self.correct, lambda path: None])(path)
        if self.chance.random() < 0.2:
            reset(self.service, self.source)
        if len(self.files) < 3:
            self.write(f"{next(self.numbers)}.csv", self.new_rows())

    def new_rows(self):
        return [(f"s{next(self.numbers):04}", self.chance.randrange(10)) for _ in range(self.chance.randint(1, 2))]

    def write(self, path, rows):
        self.files[path] = rows
        (self.root / path).write_text(csv(*(f"{school},{marks}" for school, marks in rows)))
        os.utime(self.root / path, (0, self.chance.randrange(100)))  # so that they load in any order

    def grow(self, path):
        self.write(path, self.files[path] + self.new_rows())

    def correct(self, path):
        self.write(path, [(school, marks + 1) for school, marks in self.files[path]])

    def rename(self, path, folder=""):
        new_path = f"{folder}{next(self.numbers)}.csv"
        os.renames(self.root / path, self.root / new_path)
        self.files[new_path] = self.files.pop(path)

    def move(self, path):
        self.rename(path, "archive/")
        if "/" not in path:
            self.write(path, self.new_rows())

    def edit_source(self):
        self.root = shutil.copytree(self.root, self.service.folder(), dirs_exist_ok=True)
        edit(self.service, self.source, path=str(self.root))

    def check(self):
        held = sorted(row for rows in self.files.values() for row in rows)
        assert self.service.rows(self.name, "school, marks") == held


class ChangingApi:
    """Records are corrected only where the spec has a key, since nothing else says which row a record replaces."""

    def __init__(self, service, chance, website, *, has_key):
        self.service = service
        self.chance = chance
        self.has_key = has_key
        self.clock = count(1)
        self.records = {}
        self.failing_page = None
        self.url = website(self.answer).url
        fields = schema(["id"], id="integer", marks="integer", changed="integer", serial="integer")
        self.name = service.register(fields, schedule="@arrival", **({"key": ["id"]} if has_key else {}))
        config = {"url": self.url, "cursor_field": "changed", "pagination": self.paging(), "retries": 0}
        self.source = service.source("rest", config, self.name)

    def paging(self):
        return {"type": "page", "size": self.chance.randint(2, 5), "size_param": "size"}

    def answer(self, asked):
        page, size = int(asked.query["page"]), int(asked.query["size"])
        if page == self.failing_page:
            return Reply(status=500)
        return list(self.records.values())[(page - 1) * size : page * size]

    def write(self, number):
        now = next(self.clock)
        self.records[number] = {"id": number, "marks": self.chance.randrange(100), "changed": now, "serial": now - 900}

    def change(self):
        for _ in range(self.chance.randint(1, 4)):
            self.write(len(self.records))
        if self.has_key:
            self.write(self.chance.choice(list(self.records)))
        edits = [
            {"url": f"{self.url}/v{self.chance.randrange(2)}"},
            {"pagination": self.paging()},
            {"cursor_field": self.chance.choice(["changed", "serial"])},
            {},
        ]
        edit(self.service, self.source, **self.chance.choice(edits))
        if self.chance.random() < 0.2:
            reset(self.service, self.source)
        if self.chance.random() < 0.4:
            self.failing_page = self.chance.randint(1, 3)
            self.service.pull(self.source)
            self.failing_page = None

    def check(self):
        held = [(record["id"], record["marks"]) for record in self.records.values()]
        assert self.service.rows(self.name, "id, marks") == held


def changing_sources(service, chance, website):
    apis = [ChangingApi(service, chance, website, has_key=has_key) for has_key in (False, True)]
    return [ChangingFolder(service, chance), *apis]


def pull_and_check(service, sources):
    run_ids = [service.activate(each.source) for each in sources]
    for each, run_id in zip(sources, run_ids, strict=True):
        assert service.outcome(each.source, run_id)["error"] is None
        service.run(each.name)
        each.check()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_table_equals_the_source_after_any_changes(puller, website, seed):
    sources = changing_sources(puller, random.Random(seed), website)
    for _ in range(ROUNDS):
        for each in sources:
            each.change()
        pull_and_check(puller, sources)


@pytest.mark.skipif(not LONG, reason="set LONG_TESTS=1")
@pytest.mark.parametrize("seed", range(2))
def test_the_table_equals_the_source_after_a_crash_in_each_pull(database_url, tmp_path, website, seed):
    chance = random.Random(seed)
    with PullingService(tmp_path, database_url=database_url) as service:
        sources = changing_sources(service, chance, website)
        for _ in range(6):
            for each in sources:
                each.change()
            for each in sources:
                service.activate(each.source)
            time.sleep(chance.uniform(0, 0.3))
            service.stop(kill=True)
            service.start()
            pull_and_check(service, sources)
