"""Works out cQube's tables from a tree's CSV files, with none of Cubemill's code."""

import base64
import csv
import json
from collections import defaultdict
from datetime import date
from fractions import Fraction
from functools import reduce
from operator import xor

PERIODS = {
    "Daily": lambda day: {"date": day},
    "Weekly": lambda day: {"week": (day.timetuple().tm_yday + 6) // 7, "year": day.year},
    "Monthly": lambda day: {"month": day.month, "year": day.year},
    "Yearly": lambda day: {"year": day.year},
}


def expected_tables(tree):
    """By table, the sum and the count of each group. A group is a set of columns with their values."""
    tables = {}
    for program in json.loads((tree / "config.json").read_text())["programs"]:
        folder = tree / "programs" / program["input"]["files"].split("/")[-1]
        for grammar in sorted(folder.glob("*-event.grammar.csv")):
            for name, groups in _event_tables(tree, program, grammar):
                tables.setdefault(name.lower(), groups)  # the first file keeps a name
    return tables


def assert_views_equal(service, tables):
    for name, groups in tables.items():
        found = {}
        for (text,) in service.sql(f'SELECT to_json(view)::text FROM datasets."{name}" AS view'):
            row = json.loads(text)
            figures = [row.pop(column) for column in ("sum", "count", "avg")]
            if "date" in row:
                row["date"] = date.fromisoformat(row["date"])
            assert found.setdefault(frozenset(row.items()), figures) is figures, (name, row)
        assert found.keys() == groups.keys(), name
        for group, (total, count) in groups.items():
            assert found[group][:2] == [float(total), count], (name, group)
            assert abs(found[group][2] - total / count) <= 1e-12 * abs(total / count), (name, group)


def _event_tables(tree, program, grammar):
    dimensions, columns, _, names, roles = (line.strip().split(",") for line in grammar.read_text().split())
    metric = names[roles.index("metric")]
    references = {
        dimension: (name, {row[column] for row in _rows(tree / f"dimensions/{dimension}-dimension.data.csv")})
        for dimension, column, name, role in zip(dimensions, columns, names, roles, strict=False)
        if role == "dimension"
    }
    data_file = grammar.with_name(grammar.name.replace("grammar", "data"))
    rows = [row for row in _rows(data_file) if _is_number(row[metric])]
    prefix = f"{program['namespace']}_{grammar.name.split('-')[0]}"
    for grain in PERIODS if roles[0] == "timeDimension" else [None]:
        middle = f"_{grain}_" if grain else "_"
        for dimension, reference in references.items():
            yield f"{program['namespace']}_{metric}{middle}{dimension}", _grouped(rows, metric, grain, [reference])
        for entry in program["dimensions"]["whitelisted"]:
            if set(entry.split(",")) <= references.keys():
                code = _code(prefix + middle + entry.replace(",", "0"))
                yield f"{prefix}_{code}", _grouped(rows, metric, grain, [references[each] for each in entry.split(",")])


def _grouped(rows, metric, grain, references):
    groups = defaultdict(lambda: [0, 0])
    for row in rows:
        if all(row[name] in known for name, known in references):
            group = {name: row[name] for name, _ in references}
            if grain:
                day, month, year = map(int, row["date"].split("/"))
                group |= PERIODS[grain](date(2000 + year, month, day))
            figures = groups[frozenset(group.items())]
            figures[0] += Fraction(row[metric])
            figures[1] += 1
    return groups


def _rows(path):
    text = path.read_text()
    quote = '"'
    if "\n'" in text:
        text, quote = text.replace('"', ""), "'"
    rows = csv.DictReader(text.splitlines(), restval="", quotechar=quote)
    return [{name: cell.strip() for name, cell in row.items()} for row in rows]


def _is_number(text):
    return text.replace(".", "", 1).isdigit()


def _code(name):
    folded = bytes(reduce(xor, name.encode()[place::15], 0) for place in range(15))
    return base64.b64encode(folded).decode().replace("+", "__").replace("/", "_")
