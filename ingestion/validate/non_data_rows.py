"""What is settled about a row as a whole, before its cells: it is empty, too long, a total, or the header again."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cubemill.core.csv_escape import unescape_formulas
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import ERRORS, PARENT, SURPLUS
from cubemill.ingestion.validate.result import alike, placed

_TOO_LONG = "has more cells than the header has names; quote a cell that holds the delimiter"
_NOT_DATA = {"total": "is a total of the rows above it", "header": "repeats the header"}


def tidied(cells: Cells, names: Sequence[str]) -> Cells:
    """Without empty rows, and with what lies under no header name moved to the surplus."""
    last_named = max(at for at, name in enumerate(names) if name)
    beyond = [cells.columns[at] for at, name in enumerate(names) if at > last_named or name == SURPLUS]
    beyond += [] if cells.surplus is None else [cells.surplus]
    surplus = None
    if beyond:
        filled = [each.set(_is_blank(each), None) for each in beyond]
        surplus = filled[0]
        for each in filled[1:]:
            surplus = (surplus + "," + each).fill_null(surplus).fill_null(each)
    columns = [unescape_formulas(column) for column in cells.columns] if PARENT in names else cells.columns
    cells = replace(cells, columns=columns, surplus=surplus)

    empty = _is_blank(columns[0]).arg_true()
    for column in (*columns[1:], *([] if surplus is None else [surplus])):
        if empty.is_empty():
            return cells
        empty = empty.filter(_is_blank(column.gather(empty)))
    return cells.filter(pl.repeat(True, len(cells.rows), eager=True).scatter(empty, False))


def faults_of_whole_rows(
    cells: Cells, names: Sequence[str], totals: list[int], headers: Sequence[int] = ()
) -> list[pl.DataFrame]:
    """`headers` are repeats of the header that are known already."""
    faults = []
    if cells.surplus is not None and len(ragged := cells.surplus.is_not_null().arg_true()):
        faults.append(placed(alike(ragged, "surplus", _TOO_LONG), None, cells.surplus))
    not_data = {"total": pl.Series(totals), "header": pl.Series(sorted({*headers, *_repeats_of_header(cells, names)}))}
    if PARENT in names and ERRORS in names:  # away from the rows around it, only its reason shows what such a row is
        reasons = cells.columns[names.index(ERRORS)]
        not_data = {kind: reasons.str.contains(words, literal=True).arg_true() for kind, words in _NOT_DATA.items()}
    return faults + [placed(alike(at, kind, _NOT_DATA[kind]), None, None) for kind, at in not_data.items() if len(at)]


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True)


def _repeats_of_header(cells: Cells, names: Sequence[str]) -> pl.Series:
    """Files that were joined end to end have these. In a single column, it could as well be a value."""
    # The first name is looked at last, as a byte-order mark may come before it.
    (last, last_name), *others = [(at, name) for at, name in enumerate(names) if name][::-1]
    places = cells.columns[last].str.contains(last_name, literal=True).arg_true()
    for at, name in [(last, last_name), *others]:
        if places.is_empty():
            break
        places = places.filter(cells.columns[at].gather(places).str.strip_chars('\ufeff" \t') == name)
    return places if others else places.clear()
