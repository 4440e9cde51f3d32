"""Options that several commands share: which service to call, and how a file is written."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from cubemill.client import Client
from cubemill.core.errors import Invalid, Unavailable
from cubemill.runtime.discovery import running_services

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON for scripts, with every digit of every number.")]


@Parameter(name="*", group=Group("Which service", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    """Which service to call.

    Parameters
    ----------
    url
        A service's URL, or CUBEMILL_URL. By default, the one that runs from the data folder.
    token
        Its token, or CUBEMILL_TOKEN. By default, the local service's admin token.
    data_dir
        The local service's data folder, or CUBEMILL_DATA_DIR. By default, this folder.
    """

    url: str | None = None
    token: str | None = None
    data_dir: Path | None = None

    def connect(self) -> Client:
        # Whoever names a data folder means its service, whatever the environment points at.
        environment = {} if self.data_dir else dict(os.environ)
        url = (self.url or environment.get("CUBEMILL_URL", "")).rstrip("/")
        token = (self.token or environment.get("CUBEMILL_TOKEN", "")).strip()
        if url and token:
            return Client(url, token)
        folder = Path(self.data_dir or environment.get("CUBEMILL_DATA_DIR", "")).expanduser().resolve()
        running = running_services(folder / ".cubemill")
        if url and url not in running:
            raise Invalid(f"{url} needs a token; give it with --token or CUBEMILL_TOKEN")
        if not running:
            raise Unavailable(
                f"No service is running from {folder}; run 'cubemill serve' there, or give --data-dir or --url"
            )
        url = url or next(iter(running))
        return Client(url, token or running[url])


@Parameter(name="*", group=Group("How the file is written", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ReadFlags:
    """The flags that say how to read a file. The service validates them.

    Parameters
    ----------
    encoding
        Such as cp1252, if it is not UTF-8.
    delimiter
        One character, or tab.
    quote
        One character, or none.
    date_format
        Such as %d/%m/%Y.
    mixed_dates
        For dates that contradict each other: reject, by_column, keep or swap.
    decimal
        The decimal mark: a point, a comma, or by_column.
    percent
        Whether 85% is 85 (points) or 0.85 (fraction), where the field does not say.
    currency
        Such as INR. An amount in any other currency rejects its row.
    json_types
        With strict, text in a JSON file is never read as a number or a date.
    as_typed
        For corrected rows that no spreadsheet has saved: take each cell as it is.
    timezone
        The zone of times that have no offset.
    null_values
        Cells that mean no value, separated by commas.
    header_row
        The header's row, or its rows as in 2,3; 0 if there is none.
    data_row
        The first row of data.
    columns
        Headers mapped to fields, as a JSON object.
    sheet
        A workbook's sheet, or * for all.
    merged_figures
        Whether a figure in merged cells counts once, or is to repeat in each.
    member
        A zip file's member, or * for all.
    record_path
        Where the records are in a nested file.
    max_invalid
        Fail the whole file past this many bad rows, or past this share if below 1.
    fill_down
        Fields in which an empty cell repeats the one above, separated by commas.
    unpivot
        Turn each column that names no field into rows: {"names_to": "date", "values_to": "present"}.
    values
        Fields that the file lacks, and their values, as a JSON object.
    cells
        Fields taken from cells above the header: {"block": "B2"}.
    map
        For each field, its words and the values that they stand for, as a JSON object.
    xslt
        A file with a stylesheet to apply to XML.
    """

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    date_format: str | None = None
    mixed_dates: str | None = None
    decimal: str | None = None
    percent: str | None = None
    currency: str | None = None
    json_types: str | None = None
    as_typed: bool | None = None
    timezone: str | None = None
    null_values: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    header_row: str | None = None
    data_row: int | None = None
    columns: str | None = None
    sheet: str | None = None
    merged_figures: str | None = None
    member: str | None = None
    record_path: str | None = None
    max_invalid: float | None = None
    fill_down: str | None = None
    unpivot: str | None = None
    values: str | None = None
    cells: str | None = None
    map: str | None = None
    xslt: Path | None = None

    def fields(self) -> dict[str, object]:
        fields = asdict(self)
        if self.xslt:
            fields["xslt"] = self.xslt.read_text(encoding="utf-8-sig")
        return fields


LOCAL_SERVICE = ServiceOptions()
NO_READ_FLAGS = ReadFlags()
