"""Parsing numbers as people write them: `12.0`, `1.2E+1`, `1,30,721`, `1.234,5`."""

from decimal import Decimal
from typing import Any

import polars as pl

from cubemill.core.errors import Choice, Code
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.ingestion.parse.scanning import matching

_PLAIN_INTEGER = r"\A(?:0|-?[1-9][0-9]{0,17})\z"
_PLAIN_DECIMAL = r"\A-?[0-9]+(?:\.[0-9]+)?\z"
_WITHOUT_EXPONENT = r"\A-?[0-9.]+\z"
_EXPONENT = "(?:[eE][+-]?[0-9]{1,4})?"
_MAX_LENGTH = 2000  # no column holds more digits, and parsing them takes quadratic time
_FLOAT_DIGITS = 15  # a float keeps this many exactly
_SAMPLE_SIZE = 100
_GROUP_SEPARATORS = " \u00a0\u202f\u2009'\u2019"  # spaces and apostrophes, which only ever separate thousands
_MINUS_SIGN = "\u2212"

# What `mark_exact` gives. No one writes `1.234e0`, so the suffix can mean that the point is the decimal mark.
_MARKED_EXACT = r"\A-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]{1,4})?e0\z"

# How a spreadsheet shows a number that is too long for it: `2.72501E+11`.
_SCIENTIFIC = r"\A\s*-?[1-9][.,]([0-9]+)[eE]\+(09|[1-9][0-9])(?:e0)?\s*\z"


def rounded_cells(cells: pl.Series) -> pl.Series:
    """The cells that have lost their last digits to a spreadsheet, such as `2.72501E+11`."""
    candidates = matching(cells, _SCIENTIFIC, clue=r"[eE]\+")
    if candidates.is_empty():
        return candidates
    decimals, exponent = candidates.str.extract_groups(_SCIENTIFIC).struct.unnest()
    return candidates.filter(decimals.str.len_bytes() < exponent.cast(pl.UInt32))


def mark_exact(cells: pl.Series, exact: pl.Series) -> pl.Series:
    """Appends `e0` to the decimals that the file itself stored as numbers, so that `1.234` is never read as 1234."""
    return (cells + "e0").zip_with(exact.fill_null(False) & cells.str.contains(".", literal=True), cells)


class NumberParser:
    """Parses one column of numbers or, with `whole`, of integers, detecting its decimal mark."""

    def __init__(self, field: str, *, whole: bool, given: str | None, presumed: str | None) -> None:
        self._field = field
        self._whole = whole
        self._detector = FormatDetector(".", ",", given=given, presumed=presumed)

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        """Each cell as plain text and as a value. Both are null for a cell that is not a number."""
        detector = self._detector
        if not self._whole and detector.expected == "." and _fit_floats(cells, _PLAIN_DECIMAL):
            if not detector.certain:  # a sample usually confirms the point, which saves parsing every cell both ways
                self._detect_and_normalize(cells.head(_SAMPLE_SIZE))
            if detector.certain:
                return cells, cells.cast(pl.Float64).to_list()
        if cells.str.contains(_PLAIN_INTEGER).all():
            return cells, cells.cast(pl.Int64).to_list()

        texts = self._detect_and_normalize(cells)
        if self._whole:
            return _as_integers(texts)
        if _fit_floats(texts, _WITHOUT_EXPONENT):
            return texts, texts.cast(pl.Float64).to_list()
        return texts, [None if text is None else Decimal(text) for text in texts.to_list()]

    @property
    def format(self) -> str | None:
        """The decimal mark, if anything has shown it."""
        return self._detector.known

    def resolve(self) -> bool:
        """Fixes the decimal mark, and returns whether every batch was parsed with it. Raises `Ambiguous` if unsure."""
        ambiguity = self._detector.unresolved
        if ambiguity:
            readings = ambiguity.readings
            raise Ambiguous(
                f"{self._field} has '{ambiguity.cell}', which is {readings['.']} if the decimal mark is a point and "
                f"{readings[',']} if it is a comma{self._detector.mixed_formats_note()}. "
                "Say which is meant",
                code=Code.AMBIGUOUS_DECIMAL,
                choices=[
                    Choice(f"{ambiguity.cell} is {reading}", {"decimal": mark}) for mark, reading in readings.items()
                ],
            )
        return self._detector.resolve()

    def notes(self) -> list[str]:
        """What the sender should know about how the column was read."""
        warning = self._detector.weak_evidence_note()
        if self._detector.leader == "," and "," in self._detector.examples:
            return [f"{self._field} was read with a comma as the decimal mark.{warning}"]
        if warning:
            return [f"{self._field} was read with a point as the decimal mark.{warning}"]
        return []

    def _detect_and_normalize(self, cells: pl.Series) -> pl.Series:
        """Normalizes the cells with the decimal mark that is certain or, after trying both, the one that leads."""
        if self._detector.certain:
            return _normalize(cells, self._detector.certain)
        return self._detector.choose(cells, {mark: _normalize(cells, mark) for mark in ".,"})


def _normalize(cells: pl.Series, decimal_mark: str) -> pl.Series:
    """Each cell with a decimal point and no thousands separators. Null if it is no number with this decimal mark."""
    other_mark = "," if decimal_mark == "." else "."
    separators = other_mark + _GROUP_SEPARATORS
    replacements = {**dict.fromkeys(separators, ""), decimal_mark: ".", _MINUS_SIGN: "-"}
    cell = pl.first()
    normalized = (
        pl.when(cell.str.len_bytes() > _MAX_LENGTH)
        .then(None)
        .when(cell.str.contains(_MARKED_EXACT))
        .then(cell.str.strip_suffix("e0"))
        .when(cell.str.contains(_number_pattern(decimal_mark, separators)))
        .then(cell.str.replace_many(replacements))
    )
    return cells.to_frame().select(normalized).to_series()


def _number_pattern(decimal_mark: str, separators: str) -> str:
    separator = f"[{separators}]"
    fraction = f"(?:[{decimal_mark}][0-9]*)?"
    ungrouped = f"(?:[0-9]+{fraction}|[{decimal_mark}][0-9]+){_EXPONENT}"
    in_thousands = f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"  # 1,234,567
    in_lakhs = f"[1-9][0-9]?(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}}"  # 12,34,567
    return rf"\A[+{_MINUS_SIGN}-]?(?:{ungrouped}|(?:{in_thousands}|{in_lakhs}){fraction})\z"


def _fit_floats(texts: pl.Series, pattern: str) -> bool:
    """Whether all match the pattern and are short enough for a float, which is far faster to validate than Decimal."""
    return bool((texts.str.len_bytes() <= _FLOAT_DIGITS).all() and texts.str.contains(pattern).all())


def _as_integers(texts: pl.Series) -> tuple[pl.Series, list[Any]]:
    values = [_as_integer(text) for text in texts.to_list()]
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String), values


def _as_integer(text: str | None) -> int | Decimal | None:
    """A number that is not whole, or is far too large, stays a Decimal for the validator to reject."""
    if text is None:
        return None
    number = Decimal(text)
    is_huge = number != 0 and number.adjusted() >= 25
    if is_huge or number != number.to_integral_value():
        return number
    return int(number)
