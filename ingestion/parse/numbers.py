"""Numbers as people write them: `12.0`, `1.2E+1`, `1,30,721`, `1.234,5`."""

from decimal import Decimal
from typing import Any

import polars as pl

from cubemill.ingestion.parse.format_detection import Ambiguous, Choice, FormatDetector
from cubemill.ingestion.parse.scanning import matching

_WHOLE = r"\A(?:0|-?[1-9][0-9]{0,17})\z"
_PLAIN = r"\A-?[0-9]+(?:\.[0-9]+)?\z"
_EXPONENT = "(?:[eE][+-]?[0-9]{1,4})?"
_LONGEST = 2000  # no column holds more digits, and reading them takes quadratic time
_ENOUGH_FOR_PROOF = 100
_GAPS = " \u00a0\u202f\u2009'\u2019"  # these only ever separate thousands

# No one writes `1.234e0`, so that is how a cell says that its point is certainly the decimal mark.
_EXACT = r"\A-?[0-9]+\.[0-9]+(?:[eE][+-]?[0-9]{1,4})?e0\z"

# How a spreadsheet shows a number that is too long for it: `2.72501E+11`.
_SHORTENED = r"\A\s*-?[1-9][.,]([0-9]+)[eE]\+(09|[1-9][0-9])(?:e0)?\s*\z"


def rounded_cells(cells: pl.Series) -> pl.Series:
    """The cells that have lost their last digits to a spreadsheet."""
    if (cells := matching(cells, _SHORTENED, clue=r"[eE]\+")).is_empty():
        return cells
    decimals, exponent = cells.str.extract_groups(_SHORTENED).struct.unnest()
    return cells.filter(decimals.str.len_bytes() < exponent.cast(pl.UInt32))


def mark_exact(cells: pl.Series, exact: pl.Series) -> pl.Series:
    return (cells + "e0").zip_with(exact.fill_null(False) & cells.str.contains(".", literal=True), cells)


def _read_with(cells: pl.Series, point: str) -> pl.Series:
    """Null where a cell is no number if `point` is the decimal mark."""
    separators = ("," if point == "." else ".") + _GAPS
    gap, fraction = f"[{separators}]", f"(?:[{point}][0-9]*)?"
    grouped = f"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+|[1-9][0-9]?(?:{gap}[0-9]{{2}})+{gap}[0-9]{{3}}"
    number = rf"\A[+\u2212-]?(?:(?:[0-9]+{fraction}|[{point}][0-9]+){_EXPONENT}|(?:{grouped}){fraction})\z"
    cell = pl.first()
    plain = cell.str.replace_many([*separators, point, "\u2212"], [*[""] * len(separators), ".", "-"])
    reading = (
        pl.when(cell.str.len_bytes() > _LONGEST)
        .then(None)
        .when(cell.str.contains(_EXACT))
        .then(cell.str.strip_suffix("e0"))
        .when(cell.str.contains(number))
        .then(plain)
    )
    return cells.to_frame().select(reading).to_series()


class NumberParser:
    def __init__(self, field: str, *, whole: bool, stated: str | None, presumed: str | None) -> None:
        self._field, self._whole = field, whole
        self._spelling = FormatDetector(".", ",", stated=stated, presumed=presumed)

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        if not self._whole and self._spelling.favoured == "." and _are_short(cells, _PLAIN):
            if not self._spelling.certain:  # a few cells mostly prove it, which spares reading all both ways
                self._weigh(cells.head(_ENOUGH_FOR_PROOF))
            if self._spelling.certain:
                return cells, cells.cast(pl.Float64).to_list()
        if cells.str.contains(_WHOLE).all():
            return cells, cells.cast(pl.Int64).to_list()
        texts = _read_with(cells, point) if (point := self._spelling.certain) else self._weigh(cells)
        if not self._whole:
            if _are_short(texts, r"\A-?[0-9.]+\z"):
                return texts, texts.cast(pl.Float64).to_list()
            return texts, [text and Decimal(text) for text in texts.to_list()]
        values = [text and _integer(text) for text in texts.to_list()]
        return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String), values

    def _weigh(self, cells: pl.Series) -> pl.Series:
        return self._spelling.choose(cells, {point: _read_with(cells, point) for point in ".,"})

    @property
    def format(self) -> str | None:
        return self._spelling.known

    def resolve(self) -> bool:
        spelling = self._spelling
        if spelling.is_open and (doubt := spelling.doubt):
            raise Ambiguous(
                f"{self._field} has '{doubt.cell}', which is {doubt.readings['.']} if the decimal mark is a point and "
                f"{doubt.readings[',']} if it is a comma{spelling.mixture()}. "
                "Say which with the option decimal: '.' or ','",
                [Choice("decimal", point, reading) for point, reading in doubt.readings.items()],
            )
        return spelling.resolve()

    def notes(self) -> list[str]:
        is_comma = self._spelling.leader == "," and "," in self._spelling.examples
        proof = self._spelling.lone_proof()
        note = f"{self._field} was read with a {'comma' if is_comma else 'point'} as the decimal mark.{proof}"
        return [note] if is_comma or proof else []


def _are_short(texts: pl.Series, pattern: str) -> bool:
    """A float keeps fifteen digits exactly, and is far quicker to judge than a Decimal."""
    return bool((texts.str.len_bytes() <= 15).all() and texts.str.contains(pattern).all())


def _integer(text: str) -> int | Decimal:
    """What is not whole, or is far too large, is left for the judge to refuse."""
    number = Decimal(text)
    return int(number) if (not number or number.adjusted() < 25) and number == number.to_integral_value() else number
