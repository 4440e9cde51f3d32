"""A clerk sends, corrects, merges, replaces, undoes and redoes files at random, and the tables hold what she meant.

`CLERK_SEEDS` sets how many seeds are tried.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.history.register import FIRST_DAY, Register, as_csv, choice

SEEDS = int(os.environ.get("CLERK_SEEDS", 20 if os.environ.get("LONG_TESTS") else 1))
STEPS = 25


@dataclass(eq=False)
class Sheet:
    """A file as she thinks of it."""

    cells: dict  # the count for each day and school; text where she mistyped it
    content: str = ""
    entry: dict | None = None
    places: set = field(default_factory=set)  # in the order of files: its own, or those of the files it replaced
    replaced: list = field(default_factory=list)
    corrections: list = field(default_factory=list)

    @property
    def days(self):
        return {day for day, _ in self.cells}

    @property
    def valid(self):
        return {key: count for key, count in self.cells.items() if isinstance(count, int)}

    @property
    def with_corrections(self):
        return self.cells | {key: count for each in self.corrections for key, count in each.cells.items()}


class Clerk:
    def __init__(self, register, seed, has_key):
        self.register = register
        self.random = random.Random(seed)
        self.has_key = has_key
        self.numbers = iter(range(1, 10_000))
        self.standing = []
        self.undone = []
        self.sent = []

    def expected_rows(self):
        sheets = [each for sheet in self.standing for each in (sheet, *sheet.corrections)]
        cells = [cell for sheet in sorted(sheets, key=lambda sheet: max(sheet.places)) for cell in sheet.valid.items()]
        if self.has_key:
            cells = dict(cells).items()
        return sorted((day, school, count) for (day, school), count in cells)

    def new_day(self):
        day = next(self.numbers)
        cells = {(day, f"s{school}"): self.random.randrange(100) for school in range(6)}
        for key in self.random.sample(sorted(cells), self.random.randrange(3)):
            cells[key] = f"typo{next(self.numbers)}"
        return cells

    def any_standing(self):
        return self.random.choice(self.standing)

    def submit(self, cells, replaces=(), content=None):
        rows = [(*key, count) for key, count in cells.items()]
        sheet = Sheet(cells, content or as_csv(self.random.sample(rows, len(rows))))
        named = ",".join(str(each.entry["pid"]) for each in replaces)
        self.settle(sheet, self.register.sender.upload(self.register.name, sheet.content, replaces=named), replaces)

    def settle(self, sheet, reply, replaces):
        """Follows a file until it has loaded or she has given it up, answering truthfully if it asks."""
        entry = self.register.loaded(reply)
        if reply["duplicate"]:
            assert sheet.content in [each.content for each in self.standing]
            return
        repeated = [each for each in self.standing if each.days & sheet.days and each not in replaces]
        if repeated and not self.has_key:
            assert entry["error_code"] == "repeats_earlier_file", entry
            if any(each.days - sheet.days for each in repeated):  # replacing a merge by a part would lose the rest
                self.register.undo(entry)
                return
            entry = self.register.redo(entry, choice(entry, "replaces"))
            replaces = [*replaces, *repeated]
            sheet.corrections = []  # they refer to the file that asked
            if sheet.places == {reply["pid"]}:
                sheet.places = set()
        if entry["error_code"] == "drops_corrections":
            entry = self.register.redo(entry, choice(entry, "confirm"))
        assert entry["file_status"] == "Archived", entry
        sheet.entry = entry
        sheet.replaced = list(replaces)
        sheet.places = sheet.places.union(*(each.places for each in replaces)) or {entry["pid"]}
        self.standing = [*(each for each in self.standing if each not in replaces), sheet]
        self.sent.append(sheet)

    def send(self):
        self.submit(self.new_day())

    def send_again(self):
        sheet = self.random.choice(self.sent)
        self.submit(sheet.cells, content=self.random.choice([sheet.content, None]))

    def correct_a_cell(self):
        sheet = self.any_standing()
        cells = sheet.with_corrections | {self.random.choice(sorted(sheet.cells)): 100 + next(self.numbers)}
        self.submit(cells, self.random.choice([[], [sheet]]))

    def correct_a_rejected_row(self):
        sheet = self.any_standing()
        mistyped = [key for key, count in sheet.with_corrections.items() if isinstance(count, str)]
        if not mistyped:
            return
        key = self.random.choice(mistyped)
        count = 100 + next(self.numbers)
        entry = first = self.register.correct(sheet.entry, sheet.cells[key], count)
        others = [each for other in self.standing for each in (other, *other.corrections)]
        if self.has_key and any(key in each.valid and max(each.places) > max(sheet.places) for each in others):
            assert entry["error_code"] == "overwrites_later_rows", entry
            entry = self.register.redo(entry, choice(entry, "confirm"))
        assert entry["file_status"] == "Archived", entry
        sheet.corrections.append(Sheet({key: count}, entry=entry, places={first["pid"]}))

    def merge(self):
        parts = self.random.sample(self.standing, min(len(self.standing), self.random.choice([2, 3])))
        cells = {key: count for part in parts for key, count in part.with_corrections.items()}
        self.submit(cells, self.random.choice([[], parts]))

    def replace(self):
        self.submit(self.new_day(), [self.any_standing()])

    def undo(self):
        sheet = self.any_standing()
        self.standing.remove(sheet)
        self.undone.append(sheet)
        standing_days = {day for each in self.standing for day in each.days}
        if not self.has_key and any(each.days & standing_days for each in sheet.replaced):
            self.register.undo(sheet.entry, **choice(self.register.undo(sheet.entry, status=409), "skip_restore"))
        else:
            self.register.undo(sheet.entry)
            self.standing += sheet.replaced

    def undo_a_correction(self):
        corrections = self.any_standing().corrections
        if corrections:
            self.register.undo(corrections.pop(self.random.randrange(len(corrections))).entry)

    def redo(self):
        if not self.undone:
            return
        sheet = self.undone.pop(self.random.randrange(len(self.undone)))
        in_its_place = [each for each in self.standing if each.places & sheet.places]
        if any(each.places - sheet.places for each in in_its_place):
            assert self.register.reingest(sheet.entry, status=409)["error_code"] == "merged_into_another_file"
        else:
            self.settle(sheet, self.register.reingest(sheet.entry), in_its_place)

    def act(self):
        actions = [self.send]
        if self.standing:
            actions += [self.send_again, self.correct_a_cell, self.merge, self.replace, self.undo_a_correction]
            actions += [self.correct_a_rejected_row, self.undo, self.redo] * 2
        action = self.random.choice(actions)
        print(action.__name__, [sheet.entry["pid"] for sheet in self.standing])
        action()


@pytest.mark.parametrize("has_key", [False, True])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_tables_always_hold_what_the_clerk_meant(service, caller, seed, has_key):
    document = {"key": ["day", "school"]} if has_key else {}
    register = Register(service, **document).used_by(caller("ingest"))
    clerk = Clerk(register, seed, has_key)
    for _ in range(STEPS):
        clerk.act()
        expected = clerk.expected_rows()
        assert service.rows(register.name, f"day - '{FIRST_DAY}'::date, school, present") == expected
        totals = Counter()
        for _, school, count in expected:
            totals[school] += count
        assert dict(service.rows(register.totals, "school, present")) == dict(totals)
