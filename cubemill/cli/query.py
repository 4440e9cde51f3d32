"""`query`: shows or exports loaded rows."""

import csv
import re
import sys
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Annotated, Literal, get_args

from cyclopts import Parameter, validators

from cubemill.cli.client import Reply, save_download
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import pluralize, print_json, print_lines, print_notes, print_table
from cubemill.core.errors import Invalid

Format = Literal["csv", "jsonl", "parquet"]

_CONDITION = re.compile(
    r"""\s* (?P<column> [^\s=!<>] [^=!<>]*? )
        (?: \s* (?P<sign> [!<>]= | [=<>] ) (?![=<>]) (?P<value> .* )
          | \s+ (?P<word> like | ilike | in ) \s (?P<values> .+ )
          | \s+ is \s+ (?P<negated> not \s+ )? null \s* )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def query(
    name: str,
    /,
    *,
    columns: str | None = None,
    conditions: Annotated[Sequence[str], Parameter(name="--where", show_default=False)] = (),
    sort: str | None = None,
    limit: int | None = None,
    replaced: bool = False,
    places: Annotated[int | None, Parameter(name="--round", validator=validators.Number(gte=0, lte=100))] = None,
    format: Format | None = None,
    output: Path | None = None,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Show or export the rows of an event, dimension or dataset.

    Parameters
    ----------
    name
        The spec.
    columns
        The columns to show, separated by commas.
    conditions
        Such as 'grade>=6', 'grade in 4,5', 'name like St%' or 'name is null'. Repeat it for several.
    sort
        Columns to sort by, such as district,percentage:desc.
    limit
        At most this many rows. By default 100 in a table, and all in an export.
    replaced
        Include rows that a later one replaced.
    places
        Round the table's decimals to this many places.
    format
        Export the whole result in this format.
    output
        Write the export to this file. Its extension gives the format.
    """
    given = {
        "name": name,
        "columns": columns and _split(columns),
        "where": [_parse_condition(text) for text in conditions],
        "sort": sort and [_parse_sort(text) for text in _split(sort)],
        "limit": limit,
        "replaced": replaced,
    }
    body = {key: value for key, value in given.items() if value is not None}
    export = _export_format(format, output)
    if (export and as_json) or (places is not None and (export or as_json)):
        raise Invalid("Choose one of --round (for a table), --json and an export")
    with service.connect() as client:
        if export:
            with client.stream("POST", "/query", body, format=export) as response:
                save_download(response, output)
            return
        page = client.call("POST", "/query", body)
    if as_json:
        print_json(page)
    else:
        _print_rows(page, places)


def _print_rows(page: Reply, places: int | None) -> None:
    rows = page["rows"]
    if not rows:
        print_lines("No rows.")
        return
    print_table(list(rows[0]), ([_rounded(value, places) for value in row.values()] for row in rows))
    if page["next_cursor"]:
        shown = pluralize(len(rows), "row")
        print_notes(f"There are more than these {shown}; raise --limit, or export with --output.")


def _split(text: str) -> list[str]:
    """Splits at commas, except within double quotes."""
    return [item.strip() for item in next(csv.reader(text.splitlines(), skipinitialspace=True), [])]


def _parse_condition(text: str) -> dict[str, object]:
    found = _CONDITION.fullmatch(text)
    if found is None:
        raise Invalid(
            f"Cannot read --where '{text}'; write a column, then =, !=, <, <=, >, >=, like, ilike or in, "
            "then a value; or a column and 'is null' or 'is not null'"
        )
    column = found["column"].strip()
    if found["sign"]:
        return {"column": column, "operator": found["sign"], "value": found["value"].strip()}
    if not found["word"]:
        return {"column": column, "operator": "is_null", "value": not found["negated"]}
    operator = found["word"].lower()
    value = found["values"].strip()
    if operator == "in":
        return {"column": column, "operator": operator, "value": _split(value)}
    return {"column": column, "operator": operator, "value": value}


def _parse_sort(text: str) -> dict[str, str]:
    column, _, direction = text.partition(":")
    return {"column": column, "direction": direction or "asc"}


def _export_format(given: Format | None, output: Path | None) -> str | None:
    if output is None:
        if given == "parquet" and sys.stdout.isatty():
            raise Invalid("Parquet is not for a terminal; give --output")
        return given
    chosen = given or output.suffix.lower().removeprefix(".")
    if chosen not in get_args(Format):
        raise Invalid(f"Name {output.name} .csv, .jsonl or .parquet, or give --format")
    return chosen


def _rounded(value: object, places: int | None) -> object:
    if places is None or not isinstance(value, Decimal):
        return value
    with localcontext(rounding=ROUND_HALF_UP):  # as Postgres and spreadsheets do
        return Decimal(f"{value:.{places}f}")
