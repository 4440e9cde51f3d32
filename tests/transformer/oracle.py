"""What tables must hold, worked out in plain Python from what was sent. It shares no code with the service."""

import operator
from collections import defaultdict
from datetime import date, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

TESTS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
GRAINS = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(days=day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}
FUNCTIONS = {"sum": sum, "min": min, "max": max, "avg": lambda values: Fraction(sum(values)) / len(values)}


def table_of(files, unique_columns):
    """`files` are (pid, rows) in order. Of the rows that are equal in `unique_columns`, the last counts."""
    rows = [{**row, "_file_id": pid, "place": place} for place, (pid, rows) in enumerate(files) for row in rows]
    return list({tuple(row[name] for name in unique_columns): row for row in rows}.values()) if unique_columns else rows


def dataset_of(definition, tables, columns):
    rows, has = tables[definition["from"]], set(columns[definition["from"]])
    for join in definition.get("join", ()):
        offered = set(columns[join["dimension"]])
        rows = list(joined(rows, tables[join["dimension"]], join["using"], (offered - has) & columns_used(definition)))
        has |= offered
    zone = ZoneInfo(definition.get("timezone", "UTC"))
    groups = defaultdict(list)
    for row in rows:
        if passes(row, definition.get("where", {}), zone):
            groups[tuple(group_of(row, each, zone) for each in definition.get("group_by", ()))].append(row)
    return [measured(dict(group), members, definition["measures"], zone) for group, members in groups.items()]


def columns_of(definition):
    groups = (each if isinstance(each, str) else next(iter(each)) for each in definition.get("group_by", ()))
    return [*groups, *definition["measures"]]


def columns_used(definition):
    used = {*definition.get("where", ()), *(name for join in definition["join"] for name in join["using"])}
    used |= {each if isinstance(each, str) else next(iter(each.values())) for each in definition.get("group_by", ())}
    for measure in definition["measures"].values():
        used |= {*measure.get("where", ()), *(column for column in measure.values() if isinstance(column, str))}
    return used


def joined(rows, dimension, using, brought):
    holders, matches = defaultdict(list), {}
    for row in dimension:
        holders[tuple(row[name] for name in using)].append(row)
    for value, held in holders.items():
        latest = max(row["place"] for row in held)
        offers = {tuple((name, row[name]) for name in brought) for row in held if row["place"] == latest}
        if len(offers) == 1 and None not in value:
            matches[value] = dict(*offers)
    return (row | matches[value] for row in rows if (value := tuple(row[name] for name in using)) in matches)


def passes(row, where, zone):
    return all(
        holds(row[column], test, value, zone) for column, tests in where.items() for test, value in tests.items()
    )


def holds(stored, test, value, zone):
    if value is None:
        return TESTS[test](stored, None)
    if stored is None:
        return False
    if test == "in":
        return any(holds(stored, "=", each, zone) for each in value)
    if not is_time(stored):
        return TESTS[test](stored, value)
    if not is_time(value):
        return TESTS[test](day_of(stored, zone).isoformat(), value)
    wanted = datetime.fromisoformat(value)
    return TESTS[test](datetime.fromisoformat(stored), wanted.replace(tzinfo=wanted.tzinfo or zone))


def is_time(value):
    return isinstance(value, str) and value[10:11] == "T"


def day_of(text, zone):
    if is_time(text):
        return datetime.fromisoformat(text).astimezone(zone).date()
    return date.fromisoformat(text)


def group_of(row, group, zone):
    if isinstance(group, str):
        return group, row[group]
    ((grain, column),) = group.items()
    return grain, row[column] and GRAINS[grain](day_of(row[column], zone)).isoformat()


def measured(figures, rows, measures, zone):
    for name, measure in measures.items():
        function, column = next(iter(measure.items()))
        if function == "percent":
            part, whole = (figures[each] for each in column)
            figures[name] = 100 * Fraction(part) / Fraction(whole) if whole and part is not None else None
            continue
        values = [1 if column == "*" else row[column] for row in rows if passes(row, measure.get("where", {}), zone)]
        values = [value for value in values if value is not None]
        if function.startswith("count"):
            figures[name] = len(values if function == "count" else set(values))
        else:
            figures[name] = FUNCTIONS[function](values) if values else None
    return figures
