"""A register of attendance, and what a clerk can do with its files."""

import copy
from datetime import date, timedelta

from tests.harness import schema

FIRST_DAY = date(2025, 1, 1)


def sheet(day, *present):
    """One day's file, with a row for each of the first few schools."""
    return as_csv((day, f"s{school}", count) for school, count in enumerate(present))


def as_csv(rows):
    lines = (f"{FIRST_DAY + timedelta(day)},{school},{present}\n" for day, school, present in rows)
    return "day,school,present\n" + "".join(lines)


class Register:
    def __init__(self, service, **document):
        self.service = self.sender = service
        self.name = service.register(schema(day="date", school="string", present="integer"), **document)
        self.totals = service.derive(self.name, group_by=["school"], measures={"present": {"sum": "present"}})

    def used_by(self, sender):
        register = copy.copy(self)
        register.sender = sender
        return register

    def total(self):
        in_table = sum(present for (present,) in self.service.rows(self.name, "present"))
        assert sum(present for (present,) in self.service.rows(self.totals, "present")) == in_table
        return in_table

    def loaded(self, reply):
        """Runs the pipeline, and gives the entry of the file that a reply names."""
        self.service.run(self.name)
        return self.sender.entry(reply["pid"])

    def load(self, content, **fields):
        return self.loaded(self.sender.upload(self.name, content, **fields))

    def correction_of(self, file, wrong, right):
        rejected = self.sender.http.get(f"/ingestion/files/{file['pid']}/errors.csv").text
        return rejected.replace(f",{wrong},", f",{right},")

    def correct(self, file, wrong, right):
        return self.load(self.correction_of(file, wrong, right))

    def undo(self, file, **options):
        return self.sender.call("DELETE", f"/ingestion/files/{file['pid']}", **options)

    def reingest(self, file, options=None, **expected):
        return self.sender.call("POST", f"/ingestion/files/{file['pid']}/reingest", options, **expected)

    def redo(self, file, options=None):
        return self.loaded(self.reingest(file, options))

    def entry(self, file):
        return self.sender.entry(file["pid"])

    def states(self, *files):
        return [self.service.entry(file["pid"])["file_status"] for file in files]


def choice(question, option):
    """The options of the one choice that sets this option."""
    [options] = [each["options"] for each in question["choices"] if option in each["options"]]
    return options


def pids(*files):
    return [file["pid"] for file in files]
