"""Whatever is sent, replaced, deleted, redefined, renamed, dropped or re-keyed, each table is what `oracle` computes.

For a longer search: `HISTORIES=100 pytest tests/transformer/datasets/test_any_history.py`.
"""

import json
import os
import random
from collections import ChainMap, Counter
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from cubemill.transformer.thresholds import SMALL_ROW_COUNT
from tests.harness import Service, schema, unique
from tests.transformer import oracle
from tests.transformer.datasets import launcher

SCHOOLS, BLOCKS, ZONES = ["s1", "s2", "s3", "007", None], ["b1", "b2", "b3"], [1, 2, None]
FIELDS = {
    "id": ("integer", range(8)),
    "date": ("date", ["2023-12-31", "2024-01-01", "2024-01-07", "2024-02-29", None]),
    "at": ("date-time", ["2024-01-31T23:30:00+00:00", "2024-01-31T11:59:59+00:00", "2024-02-01T00:00:00+00:00", None]),
    "school": ("string", SCHOOLS),
    "grade": ("integer", [5, 6, 7, None]),
    "present": ("integer", [0, 1, 7, -7, 2**63 - 1, None]),
    "marked": ("integer", [0, 0, 3, None]),
    "score": ("number", [Decimal("0.1"), Decimal("0.10"), Decimal("2.675"), Decimal("-1"), None]),
    "block": ("string", BLOCKS),
    "rural": ("boolean", [True, False, None]),
    "seats": ("integer", [10, 25, None]),
    "zone": ("integer", ZONES),
    "weight": ("number", [Decimal("1.5"), Decimal(2), None]),
    "part": ("integer", [1, 2]),  # for keys
    "spare": ("integer", [1, 2, None]),  # to be dropped
}
EVENT = ["id", "date", "at", "school", "grade", "present", "marked", "score", "part", "spare"]
SENT = {  # kind, columns, key
    "log": ("event", EVENT, []),
    "marks": ("event", EVENT, ["id"]),
    "daily": ("event", ["date", "id", "score"], ["id", "date"]),
    "schools": ("dimension", ["school", "block", "rural", "seats", "part", "spare"], []),
    "blocks": ("dimension", ["block", "zone", "weight", "part", "spare"], ["block"]),
    "classes": ("dimension", ["id", "school", "grade", "seats"], ["id"]),
}
KEYS = {  # that each spec may be given
    "log": [[], ["id", "part"]],
    "marks": [["id"], ["id", "part"], ["part"], []],
    "schools": [[], ["part"]],
    "blocks": [["block"], ["block", "part"], []],
}
SCHOOL, BLOCK = {"dimension": "schools", "using": ["school"]}, {"dimension": "blocks", "using": ["block"]}
CLASS = {"dimension": "classes", "using": ["school", "grade"]}
TOTALS = {"present": {"sum": "present"}, "marked": {"sum": "marked"}, "rate": {"percent": ["present", "marked"]}}
OTHERS = {
    "rows": {"count": "*"},
    "scored": {"count": "score"},
    "mean": {"avg": "score"},
    "least": {"min": "score"},
    "most": {"max": "present", "where": {"grade": {"!=": 6}}},
    "last": {"max": "at"},
    "scores": {"count_distinct": "score"},
    "seniors": {"count_distinct": "school", "where": {"grade": {"in": [6, 7]}}},
    "undated": {"sum": "score", "where": {"date": {"=": None}}},
    "peak": {"percent": ["most", "rows"]},
}
BROUGHT = {
    "places": {"sum": "seats"},
    "seated": {"count": "seats", "where": {"rural": {"=": True}}},
    "heavy": {"max": "weight"},
    "usual": {"avg": "weight"},
    "spread": {"count_distinct": "block"},
}
OF_EVENTS = [
    {"measures": TOTALS | OTHERS},
    {"group_by": ["grade", {"week": "date"}], "measures": OTHERS},
    {
        "group_by": [{"day": "at"}, {"year": "date"}, "score"],
        "where": {"grade": {">=": 6}},
        "measures": TOTALS,
        "timezone": "Asia/Kolkata",
    },
    {"join": [SCHOOL], "group_by": ["block"], "measures": OTHERS | TOTALS},
    {"join": [SCHOOL], "group_by": [{"month": "date"}, "rural"], "where": {"seats": {"<": 20}}, "measures": TOTALS},
    {"join": [SCHOOL, BLOCK], "group_by": ["zone"], "measures": TOTALS | BROUGHT},
    {"join": [SCHOOL, BLOCK], "where": {"date": {">": "2023-12-31"}, "zone": {"!=": None}}, "measures": BROUGHT},
    {"join": [SCHOOL, {"dimension": "schools", "using": ["block", "rural"]}], "measures": TOTALS},
    {"join": [CLASS], "group_by": ["seats"], "measures": TOTALS},
]
SCHOOL_COUNT = {"schools": {"count_distinct": "school"}}
BY_TIME = [  # the groups of these, or of their distinct-values tables, can all be new
    {"group_by": ["date", "school"], "measures": TOTALS | SCHOOL_COUNT},
    {"group_by": [{"day": "at"}], "where": {"at": {">": "2024-01-31"}}, "measures": OTHERS, "timezone": "Pacific/Fiji"},
    {"group_by": ["grade", "at"], "measures": {"grades": {"count_distinct": "grade"}, "last": {"max": "at"}}},
    {"group_by": ["date", "school", "score"], "where": {"score": {">": 0}}, "measures": OTHERS},
    {"group_by": ["date"], "measures": {"days": {"count_distinct": "date"}, "mean": {"avg": "score"}}},
    {"group_by": ["school"], "measures": {"days": {"count_distinct": "date"}, "times": {"count_distinct": "at"}}},
    {"join": [SCHOOL], "group_by": ["school", "date", "block"], "measures": {"sizes": {"count_distinct": "seats"}}},
]
DAYS = {"group_by": ["date", "school"], "measures": TOTALS}
CHOICES = {  # the definitions that each dataset may have
    "by_day": [{"from": source, **join, **DAYS} for source in ("log", "marks") for join in ({"join": [SCHOOL]}, {})],
    "by_block": [
        {"from": "by_day", "join": [SCHOOL], "group_by": groups, "measures": TOTALS | {"top": {"max": "present"}}}
        for groups in (["block"], ["block", {"month": "date"}])
    ],
    "by_zone": [{"from": "by_block", "join": [BLOCK], "group_by": ["zone"], "measures": TOTALS}],
    "by_grade": [{"from": "marks", "join": [SCHOOL], "group_by": ["grade", "block"], "measures": OTHERS}],
    "by_school": [{"from": "marks", "group_by": ["school"], "measures": OTHERS}],
    "of_daily": [{"from": "daily", "group_by": ["date"], "measures": {"total": {"sum": "score"}}}],
    "of_schools": [{"from": "schools", "join": [SCHOOL, BLOCK], "group_by": ["zone"], "measures": BROUGHT}],
    "of_log": [{"from": "log", **each} for each in OF_EVENTS],
    "of_marks": [{"from": "marks", **each} for each in OF_EVENTS],
    "log_by_time": [{"from": "log", **each} for each in BY_TIME],
    "marks_by_time": [{"from": "marks", **each} for each in BY_TIME],
}
ANY_BINARY_COPY = {"BINARY_COPY_ABOVE_BATCHES": 0, "BINARY_COPY_BELOW_CELL_BYTES": 1000}
TUNINGS = {  # thresholds, and the strategies that the histories must reach under them
    "default": ({}, {"one statement", "temporary table", "listed join values"}),
    "all_large": (
        {
            "SMALL_ROW_COUNT": 0,
            "SORT_ABOVE_GROUP_COUNT": 0,
            "FEW_JOIN_VALUES": 0,
            "TOTALS_BELOW_SHARE": 1,
            **ANY_BINARY_COPY,
        },
        launcher.STRATEGIES.keys() - {"one statement", "listed join values"},
    ),
    "mixed": (
        {
            "SMALL_ROW_COUNT": 3,
            "SORT_ABOVE_GROUP_COUNT": 3,
            "FEW_JOIN_VALUES": 1,
            "TOTALS_BELOW_SHARE": 0.7,
            **ANY_BINARY_COPY,
        },
        launcher.STRATEGIES.keys(),
    ),
}


class World:
    """Specs in the service, and beside them a record of the files that count, whose fields keep their first names."""

    def __init__(self, service):
        self.service, self.prefix = service, unique()
        self.files, self.definitions = {name: [] for name in SENT}, {}
        self.replaced = {
            name: {} for name in SENT
        }  # by the pid of each replacement, the file that its deletion brings back
        self.names = {name: {column: column for column in columns} for name, (_, columns, _) in SENT.items()}
        self.keys = {name: key for name, (_, _, key) in SENT.items()}
        for name, (kind, _, _) in SENT.items():
            service.call("POST", f"/spec/{kind}", self.document(name))

    def real(self, name):
        return f"{self.prefix}_{name}"

    def document(self, name):
        kind, names = SENT[name][0], self.names[name]
        record = schema(**{present: FIELDS[column][0] for column, present in names.items()})
        return {f"{kind}_name": self.real(name), "schema": record, "key": [names[each] for each in self.keys[name]]}

    def revise(self, name, **stated):
        """States the key only if it is among `stated`, so that otherwise it must follow by itself."""
        document = {part: value for part, value in self.document(name).items() if part != "key"} | stated
        self.service.call(
            "PUT", f"/spec/{SENT[name][0]}/{self.real(name)}", document, deduplicate=True, restore_replaced=True
        )

    def rename(self, name, column, heir):
        """Gives a column a new name. The column `heir` takes the old one, if no other spec or measure can have that."""
        names = self.names[name]
        renamed = {names[column]: unique(column)}
        if heir != column and names[column] != column:
            renamed[names[heir]] = names[column]
        self.names[name] = {each: renamed.get(present, present) for each, present in names.items()}
        self.revise(name, renamed=renamed)

    def drop_or_add_spare(self, name):
        if "spare" not in self.names[name]:
            self.names[name]["spare"] = unique("spare")
            self.revise(name)
            return
        self.revise(name, dropped=[self.names[name].pop("spare")])
        replaced = [file for files in self.replaced[name].values() for file in files]
        for _, rows in self.files[name] + replaced:
            for row in rows:
                row["spare"] = None

    def rekey(self, name, key):
        self.keys[name] = key
        self.revise(name, key=self.document(name)["key"], append_only=SENT[name][0] == "event" and not key)

    def names_of(self, name):
        """By each column's first name, its present one. A dataset's groups are named as its inputs name them."""
        if name in SENT:
            return self.names[name]
        definition = self.definitions[name]
        read = self.names_read_by(definition)
        groups = {group: read[group] for group in definition.get("group_by", ()) if isinstance(group, str)}
        return {column: column for column in oracle.columns_of(definition)} | groups

    def names_read_by(self, definition):
        inputs = [definition["from"], *(join["dimension"] for join in definition.get("join", ()))]
        return ChainMap(*map(self.names_of, inputs))

    def keeping_names(self, name, definitions):
        """Those under which the datasets that are derived from this one still find their columns."""
        if not any(definition["from"] == name for definition in self.definitions.values()):
            return definitions
        present = self.names_of(name).items()
        return [
            definition
            for definition in definitions
            if all(self.names_read_by(definition)[old] == new for old, new in present if old in definition["group_by"])
        ]

    def as_named_now(self, definition):
        read = self.names_read_by(definition)

        def where(tests):
            return {read[column]: test for column, test in tests.items()}

        def part(key, value):
            if key == "where":
                return where(value)
            return value if key == "percent" or value == "*" else read[value]

        def entry(given):
            return read[given] if isinstance(given, str) else {key: part(key, value) for key, value in given.items()}

        def join(given):
            using = {read[column]: self.names[given["dimension"]][column] for column in given["using"]}
            return {"dimension": self.real(given["dimension"]), "using": using}

        return definition | {
            "from": self.real(definition["from"]),
            "join": [join(each) for each in definition.get("join", ())],
            "where": where(definition.get("where", {})),
            "group_by": [entry(group) for group in definition.get("group_by", ())],
            "measures": {name: entry(measure) for name, measure in definition["measures"].items()},
        }

    def as_sent(self, name, rows):
        """The rows under the present names. What they have for a dropped field is forgotten."""
        for row in rows:
            row.update(dict.fromkeys(row.keys() - self.names[name].keys()))
        return [{present: row[column] for column, present in self.names[name].items()} for row in rows]

    def define(self, name, definition):
        document = {**self.as_named_now(definition), "dataset_name": self.real(name)}
        route = ("PUT", f"/spec/dataset/{self.real(name)}") if name in self.definitions else ("POST", "/spec/dataset")
        self.service.call(*route, document)
        self.definitions[name] = definition

    def send_json(self, name, rows):
        records = [
            {column: value for column, value in row.items() if value is not None} for row in self.as_sent(name, rows)
        ]
        self.files[name].append((self.service.send(self.real(name), records, SENT[name][0])["pid"], rows))
        self.run(name)

    def upload(self, name, rows, replacing=None):
        kind = SENT[name][0]
        lines = [self.names[name].values(), *(map(as_cell, row.values()) for row in self.as_sent(name, rows))]
        fields = {} if replacing is None else {"replaces": self.files[name][replacing][0]}
        fields["confirm"] = "drops_used_rows"
        reply = self.service.upload(self.real(name), "\n".join(map(",".join, lines)), kind, force=True, **fields)
        place = slice(len(self.files[name]), None) if replacing is None else slice(replacing, replacing + 1)
        self.replaced[name][reply["pid"]] = self.files[name][place]
        self.files[name][place] = [(reply["pid"], rows)]

    def run(self, name):
        run = self.service.run(self.real(name))
        assert run["status"] == "completed", run

    def delete(self, name, place):
        pid, _ = self.files[name][place]
        self.service.call("DELETE", f"/ingestion/files/{pid}", force=True)
        self.files[name][place : place + 1 or None] = self.replaced[name].pop(pid, [])

    def check(self):
        columns = {name: [*self.names[name], "_file_id"] for name in SENT}
        tables = {
            name: oracle.table_of(self.files[name], self.keys[name] or (fields if kind == "dimension" else ()))
            for name, (kind, fields, _) in SENT.items()
        }
        for name, definition in self.definitions.items():
            tables[name], columns[name] = oracle.dataset_of(definition, tables, columns), oracle.columns_of(definition)
        selects = (f"(SELECT coalesce(json_agg(t), '[]') FROM ingestion.{self.real(name)} AS t)" for name in tables)
        for name, text in zip(tables, self.service.sql(f"SELECT {', '.join(selects)}")[0], strict=True):
            measures = self.definitions.get(name, {}).get("measures", {})
            divided = {column for column, measure in measures.items() if {"avg", "percent"} & measure.keys()}
            names = self.names_of(name)
            stored = [
                {column: row[names.get(column, column)] for column in columns[name]}
                for row in json.loads(text, parse_float=Decimal)
            ]
            compared = columns[name]
            if name in SENT and SENT[name][0] == "event" and self.keys[name]:
                # A row that is sent again unchanged may keep the `_file_id` of the earlier file.
                sent = {(*map(row.get, compared),) for row in oracle.table_of(self.files[name], ())}
                assert {(*map(row.get, compared),) for row in stored} <= sent, name
                compared = list(names)
            assert_same(stored, tables[name], compared, divided, (name, self.definitions.get(name)))


def as_cell(value):
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def assert_same(stored, expected, columns, divided, what):
    """Quotients are equal to 14 digits, and everything else exactly."""

    def exact(row):
        return tuple(row[column] for column in columns if column not in divided)

    assert Counter(map(exact, stored)) == Counter(map(exact, expected)), what
    wanted = {exact(row): row for row in expected}
    for row in stored:
        for column in divided:
            got, want = row[column], wanted[exact(row)][column]
            assert got is want or abs(Fraction(got) - want) <= abs(want) / 10**14, (what, row)


def some_rows(rng, name, count, **values):
    _, columns, key = SENT[name]
    choices = {column: values.get(column, FIELDS[column][1]) for column in columns}
    choices |= {column: [value for value in choices[column] if value is not None] for column in key}
    return [{column: rng.choice(choices[column]) for column in columns} for _ in range(count)]


@pytest.mark.parametrize("tuning", TUNINGS)
def test_every_table_equals_a_group_by_after_each_step(database_url, tmp_path, tuning):
    thresholds, expected_strategies = TUNINGS[tuning]
    service = Service(tmp_path, database_url=database_url)
    service.command = launcher.command(thresholds)
    with service:
        run_histories(service)
    assert launcher.strategies_used(service) >= expected_strategies


def run_histories(service):
    specs, random_sources = st.sampled_from(["marks", "schools", *SENT]), st.integers(0, 10**6).map(random.Random)

    class History(RuleBasedStateMachine):
        @initialize(rng=random_sources)
        def register(self, rng):
            self.world = World(service)
            self.last_day = date(2024, 3, 1)
            for name, choices in CHOICES.items():
                self.world.define(name, rng.choice(choices))
            for name in rng.sample(list(SENT), 5):
                self.world.send_json(name, some_rows(rng, name, 5))

        @rule(name=specs, rng=random_sources)
        def send_json(self, name, rng):
            self.world.send_json(name, some_rows(rng, name, rng.randint(1, 4)))

        @rule(name=specs, rng=random_sources)
        def upload_or_replace(self, name, rng):
            for _ in range(rng.randint(1, 2)):
                replacing = rng.choice([None, *range(len(self.world.files[name]))])
                self.world.upload(name, some_rows(rng, name, rng.randint(1, 8)), replacing)
            self.world.run(name)

        @rule(name=st.sampled_from(["log", "marks", "daily"]), rng=random_sources)
        def upload_later_days(self, name, rng):
            days = [self.last_day + timedelta(days=rng.randint(1, 40)) for _ in range(2)]
            self.last_day = max(days)
            values = {"date": [day.isoformat() for day in days], "at": [f"{day}T12:00:00+00:00" for day in days]}
            if rng.random() < 0.5:
                values["id"] = range(8, 5000)  # rows that supersede none
            self.world.upload(name, some_rows(rng, name, rng.randint(1, 8), **values))
            self.world.run(name)

        @rule(name=st.sampled_from(["marks", "daily"]), rng=random_sources)
        def send_again(self, name, rng):
            stored = oracle.table_of(self.world.files[name], SENT[name][2])
            rows = [{column: row[column] for column in SENT[name][1]} for row in stored]
            self.world.upload(name, [*rows[1:], *some_rows(rng, name, 1, id=range(8, 5000))])
            self.world.run(name)

        @rule(name=specs, rng=random_sources)
        def delete(self, name, rng):
            if self.world.files[name]:
                self.world.delete(name, rng.randrange(len(self.world.files[name])))

        @rule(
            name=st.sampled_from(["by_day", "by_block", "of_log", "of_marks", "log_by_time", "marks_by_time"]),
            rng=random_sources,
        )
        def redefine(self, name, rng):
            self.world.define(name, rng.choice(self.world.keeping_names(name, CHOICES[name])))

        @rule(name=st.sampled_from(list(KEYS)), rng=random_sources)
        def change_spec_while_a_file_waits(self, name, rng):
            self.world.upload(name, some_rows(rng, name, rng.randint(1, 8)))
            for _ in range(rng.randint(1, 2)):
                self.world.rename(name, *rng.choices(list(self.world.names[name]), k=2))
            if rng.random() < 0.5:
                self.world.drop_or_add_spare(name)
            if rng.random() < 0.7:
                self.world.rekey(name, rng.choice(KEYS[name]))
            self.world.run(name)

        @invariant()
        def tables_are_right(self):
            self.world.check()

    histories = int(os.environ.get("HISTORIES", "4"))
    run_state_machine_as_test(
        History, settings=settings(max_examples=histories, stateful_step_count=15, phases=[Phase.generate])
    )


def test_changes_so_large_that_they_are_preaggregated_give_the_same_figures(service):
    world, rng = World(service), random.Random(1)
    for name in ("by_day", "by_block", "by_zone"):
        world.define(name, CHOICES[name][-1])
    for number, definition in enumerate(OF_EVENTS[1:] * 2):  # datasets share a pre-aggregate only if they are alike
        world.define(f"large_{number}", {"from": "marks", **definition})

    def schools(block):
        return [{**row, "school": school} for school in SCHOOLS for row in some_rows(rng, "schools", 1, block=block)]

    world.send_json("blocks", some_rows(rng, "blocks", 9))
    world.send_json("classes", some_rows(rng, "classes", 9))
    world.send_json("schools", schools(["b1", "b2"]))
    world.upload("marks", some_rows(rng, "marks", 2 * SMALL_ROW_COUNT, id=range(2 * SMALL_ROW_COUNT)))
    world.upload(
        "marks",
        some_rows(rng, "marks", 2 * SMALL_ROW_COUNT, id=range(2 * SMALL_ROW_COUNT), score=[5, None], present=[2]),
    )
    world.run("marks")
    world.check()
    world.send_json("schools", schools(["b3"]))
    world.check()
    world.delete("marks", 0)
    world.check()
    assert service.call("POST", f"/spec/dataset/{world.real('large_2')}/verify")["ok"]


def test_large_files_give_the_same_figures_whether_or_not_their_days_are_new(service):
    world, rng = World(service), random.Random(2)
    total, distinct = {"present": {"sum": "present"}}, {"scores": {"count_distinct": "score"}}
    world.define("each", {"from": "log", "group_by": ["id", "date"], "measures": total})
    world.define("of_each", {"from": "each", "group_by": ["date"], "measures": total | {"ids": {"count": "*"}}})
    world.define("weeks", {"from": "log", "group_by": [{"week": "date"}], "measures": total})
    world.define("times", {"from": "log", "group_by": ["at", "grade"], "measures": distinct})
    for days in (["2024-01-01", None], ["2024-01-02"], ["2024-01-02", "2024-01-08"], ["2024-01-15", None]):
        times = [day and f"{day}T12:00:00+00:00" for day in days]
        world.upload("log", some_rows(rng, "log", 9000, id=range(40_000), date=days, at=times))
    world.run("log")
    world.check()


def test_a_large_file_loads_into_a_dataset_that_counts_the_distinct_values_of_one_of_its_groups(service):
    event = service.register(schema(date="date", school="string"))
    dataset = service.derive(event, group_by=["date", "school"], measures=SCHOOL_COUNT)
    entry = service.load(event, "date,school\n" + "".join(f"2024-01-01,s{number}\n" for number in range(7000)))
    assert entry["error"] is None
    assert service.rows(dataset, "schools") == [(1,)] * 7000
