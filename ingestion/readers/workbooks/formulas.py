"""Recognising the formula of a total: a SUM or SUBTOTAL over other rows of the cell's own column."""

import re

from cubemill.ingestion.readers.sheets import column_position

_SUM = re.compile(r"(?:of:)?=?\+?(?:SUM\(|SUBTOTAL\((?:9|109)[,;])([^()]+)\)", re.I)
_A1 = re.compile(r"\[?\.?\$?([A-Z]{1,3})\$?([0-9]{1,7})\]?", re.I)  # OpenDocument writes C2 as [.C2]
_R1C1 = re.compile(r"R(?:\[(-?[0-9]{1,7})\]|([0-9]{1,7}))C")  # in the formula's own column


def sums_own_column(formula: str, row: int, column: int, *, is_r1c1: bool = False) -> bool:
    """True for `SUM(C2:C9)` in C10 or C1. False for a row's own total, or a running total of another column."""
    call = _SUM.fullmatch(formula.replace(" ", ""))
    if not call:
        return False
    rows = []
    for reference in re.split("[,;:]", call[1]):
        if is_r1c1:
            rows.append(_r1c1_row(reference, row))
        else:
            rows.append(_a1_row(reference, column))
    return len(rows) > 1 and None not in rows and row not in rows


def _a1_row(reference: str, column: int) -> int | None:
    """The row that a reference names, if it is in this column."""
    match = _A1.fullmatch(reference)
    if match and column_position(match[1]) == column:
        return int(match[2])
    return None


def _r1c1_row(reference: str, own_row: int) -> int | None:
    match = _R1C1.fullmatch(reference)
    if not match:
        return None
    offset, absolute = match.groups()
    return int(absolute) if absolute else own_row + int(offset)
