"""`query`, `missing` and `unmatched`: show loaded rows, who has not reported, and what a dataset leaves out."""

import sys
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import quote

from cyclopts import Parameter, validators

from cubemill.cli.downloads import save_download
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes, print_page, print_table
from cubemill.client import Reply
from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.core.text import pluralize
from cubemill.queries import short_forms

Format = Literal["csv", "jsonl", "parquet", "xlsx"]


def query(
    name: str,
    /,
    *,
    columns: str | None = None,
    conditions: Annotated[Sequence[str], Parameter(name="--where", show_default=False)] = (),
    join: Annotated[Sequence[str], Parameter(show_default=False)] = (),
    group_by: Annotated[Sequence[str], Parameter(show_default=False)] = (),
    measures: Annotated[Sequence[str], Parameter(name=["--measures", "--measure"], show_default=False)] = (),
    timezone: str | None = None,
    year_starts: int | None = None,
    sort: str | None = None,
    limit: int | None = None,
    replaced: bool = False,
    places: Annotated[int | None, Parameter(name="--round", validator=validators.Number(gte=0, lte=100))] = None,
    format: Format | None = None,
    output: Path | None = None,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Show, sum up or export the rows of an event, dimension or dataset.

    Parameters
    ----------
    name
        The spec.
    columns
        The columns to show, separated by commas.
    conditions
        Such as 'grade>=6', 'grade in 4,5', 'name like St%' or 'name is null', or an expression. Repeat it for several.
    join
        A dimension whose columns to add, such as school; or school:school_id, to say on which column.
    group_by
        Columns or periods to sum up by, such as 'district,month(date)'.
    measures
        Such as 'total=sum(present),rows=count(*),mean=total/rows'. By default, the count of rows.
    timezone
        Where days begin, such as Asia/Kolkata.
    year_starts
        The month in which years and their quarters begin, such as 4.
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
        "columns": columns and short_forms.columns([columns]),
        "where": list(conditions),
        "sort": sort and short_forms.sorts([sort]),
        "join": short_forms.joins(join),
        "group_by": short_forms.groups(group_by),
        "measures": short_forms.measures(measures),
        "timezone": timezone,
        "year_starts": year_starts,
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


def missing(
    name: str,
    /,
    *,
    period: str | None = None,
    format: Format | None = None,
    output: Path | None = None,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """List who has not reported.

    Parameters
    ----------
    name
        An event that has `expect`.
    period
        A date in the period, such as 2025-07-08. By default, the latest period in which reports are due.
    format
        Export the list in this format.
    output
        Write the export to this file. Its extension gives the format.
    """
    export = _export_format(format, output)
    if export and as_json:
        raise Invalid("Choose one of --json and an export")
    with service.connect() as client:
        coverage = client.get(f"/spec/event/{quote(name, safe='')}/coverage", period=period)
        periods = [coverage["period"]] if coverage["period"] else []
        where = [{"column": "period", "operator": "in", "value": periods}, {"column": "reported", "value": False}]
        body = {"name": coverage["view"], "columns": coverage["columns"], "where": where}
        with client.stream("POST", "/query", body, format=export or "jsonl") as response:
            if export:
                save_download(response, output)
                return
            rows = decode_json(b"[%b]" % b",".join(response.read().splitlines()))
    if as_json:
        print_json({"period": coverage["period"], "expected": coverage["expected"], "missing": len(rows), "rows": rows})
    else:
        _print_missing(coverage, rows)


def unmatched(
    name: str, /, *, page: int = 1, size: int = 50, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """List the keys for which a dataset finds no match in a dimension.

    Parameters
    ----------
    name
        A derived dataset.
    page
        Which page of the list.
    size
        How many keys a page has.
    """
    with service.connect() as client:
        reply = client.get(f"/spec/dataset/{quote(name, safe='')}/unmatched", page=page, size=size)
    if as_json:
        print_json(reply)
        return
    rows = []
    for entry in reply["keys"]:
        key = ", ".join(f"{column} {'(blank)' if value is None else value}" for column, value in entry["key"].items())
        rows.append([entry["dimension"], key, entry["rows"], entry["reason"]])
    print_page(["dimension", "key", "rows", "reason"], rows, reply, "Every row has its match.")
    if reply["rows"]:
        print_lines(f"{pluralize(reply['rows'], 'row')} in all.")


def _print_missing(coverage: Reply, rows: list[Reply]) -> None:
    period = coverage["period"]
    if period is None:
        print_lines("No reports have been due yet.")
    elif not coverage["expected"]:
        print_lines(f"No reports are due for {period}.")
    elif not rows:
        print_lines(f"All {coverage['expected']:,} have reported for {period}.")
    else:
        print_table(coverage["columns"], (list(row.values()) for row in rows))
        print_lines(f"{len(rows):,} of {coverage['expected']:,} have not reported for {period}.")


def _print_rows(page: Reply, places: int | None) -> None:
    rows = page["rows"]
    if not rows:
        print_lines("No rows.")
        return
    print_table(list(rows[0]), ([_rounded(value, places) for value in row.values()] for row in rows))
    if page["next_cursor"]:
        shown = pluralize(len(rows), "row")
        print_notes(f"There are more than the {shown} shown; raise --limit, or export with --output.")


def _export_format(given: Format | None, output: Path | None) -> str | None:
    if output is None:
        if given in ("parquet", "xlsx") and sys.stdout.isatty():
            raise Invalid(f"The format {given} is not for a terminal; give --output")
        return given
    chosen = given or output.suffix.lower().removeprefix(".")
    if chosen not in get_args(Format):
        raise Invalid(f"Name {output.name} .csv, .jsonl, .parquet or .xlsx, or give --format")
    return chosen


def _rounded(value: object, places: int | None) -> object:
    if places is None or not isinstance(value, Decimal):
        return value
    with localcontext(rounding=ROUND_HALF_UP):  # as Postgres and spreadsheets do
        return Decimal(f"{value:.{places}f}")
