"""Parsing numbers as people write them: `12.0`, `1.2E+1`, `1,30,721`, `1.234,5`, `₹ 450`, `85%`."""

import re
from decimal import Decimal
from typing import Any

import polars as pl

from cubemill.core.errors import Choice, Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.cell_parser import Parsed
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.ingestion.parse.number_signs import currency_code, without_signs
from cubemill.ingestion.parse.scanning import all_match, matching
from cubemill.spec.columns import Column, Type

_PLAIN_INTEGER = r"\A(?:0|-?[1-9][0-9]{0,17})\z"
_PLAIN_DECIMAL = r"\A-?[0-9]+(?:\.[0-9]+)?\z"
_WITHOUT_EXPONENT = r"\A-?[0-9.]+\z"
_EXPONENT = "(?:[eE][+-]?[0-9]{1,4})?"
_MAX_LENGTH = 2000  # no column holds more digits, and parsing them takes quadratic time
_FLOAT_DIGITS = 15  # a float keeps this many exactly
_SAMPLE_SIZE = 100
_GROUP_SEPARATORS = " \u00a0\u202f\u2009'\u2019\u066c"  # these only ever separate thousands
_ARABIC_DECIMAL_MARK = "\u066b"
_ONE_GROUP = r"\A-?[0-9]+\.[0-9]{3}\z"
_NAMED_AS_PERCENTAGE = re.compile(r"(?i:percent|per_cent|(?<![a-z])(?:pct|perc)(?![a-z]))|%|[a-z]Pct")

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
    marked = cells.str.replace(r"([0-9])(%?)\z", "${1}e0${2}")
    return marked.zip_with(exact.fill_null(False) & cells.str.contains(".", literal=True), cells)


class NumberParser:
    """Parses one column of numbers or integers, detecting its decimal mark."""

    def __init__(
        self, column: Column, options: ReadOptions, *, presumed: str | None, maximum: Decimal | int | None
    ) -> None:
        self._field = column.field
        self._whole = column.type is Type.INTEGER
        self._percent_scale = _percent_scale(column, maximum, options.percent)
        self._currency = options.currency
        self._amounts: dict[str, str] = {}  # for each currency seen, a cell
        self._unscaled_percent: tuple[str, str] | None = None  # a cell, and its number
        given = None if options.decimal == "by_column" else options.decimal
        self.detector = FormatDetector(".", ",", given=given, presumed=presumed)

    def parse(self, cells: pl.Series) -> Parsed:
        detector = self.detector
        if not self._whole and detector.expected == "." and _fit_floats(cells, _PLAIN_DECIMAL):
            if not detector.certain:  # a sample usually confirms the point, which saves parsing every cell both ways
                sample = cells.head(_SAMPLE_SIZE)
                self._detect_and_normalize(sample, sample)
            if detector.certain:
                return Parsed(cells, cells.cast(pl.Float64).to_list())
        if all_match(cells, _PLAIN_INTEGER):
            return Parsed(cells, cells.cast(pl.Int64).to_list())

        bare = without_signs(cells)
        texts = self._detect_and_normalize(cells, bare.texts)
        reasons = {}
        if bare.is_percent is not None:
            texts = self._scale_percentages(cells, texts, bare.is_percent)
        if bare.currencies is not None:
            is_foreign = self._check_currencies(cells, bare.currencies.set(texts.is_null(), None))
            texts = texts.set(is_foreign, None)
            reasons[f"is not in {self._currency}"] = is_foreign

        if self._whole:
            return Parsed(*_as_integers(texts), reasons)
        if _fit_floats(texts, _WITHOUT_EXPONENT):
            return Parsed(texts, texts.cast(pl.Float64).to_list(), reasons)
        return Parsed(texts, [None if text is None else Decimal(text) for text in texts.to_list()], reasons)

    @property
    def format(self) -> str | None:
        """The decimal mark, if anything has shown it."""
        return self.detector.known

    def resolve(self) -> bool:
        """Fixes the decimal mark, and returns whether every batch was parsed with it. Raises `Ambiguous` if unsure."""
        ambiguity = self.detector.unresolved
        if ambiguity:
            readings = ambiguity.readings
            raise Ambiguous(
                f"{self._field} has '{ambiguity.cell}', which is {readings['.']} if the decimal mark is a point and "
                f"{readings[',']} if it is a comma{self.detector.mixed_formats_note()}. "
                "Say which is meant",
                code=Code.AMBIGUOUS_DECIMAL,
                choices=[
                    Choice(f"{ambiguity.cell} is {reading}", {"decimal": mark}) for mark, reading in readings.items()
                ],
            )
        if not self.detector.resolve():
            self._unscaled_percent = None  # its number was read with the wrong mark
            return False
        if self._unscaled_percent:
            raise self._percent_question(*self._unscaled_percent)
        if len(self._amounts) > 1 and not self._currency:
            raise self._currency_question()
        return True

    def notes(self) -> list[str]:
        """What the sender should know about how the column was read."""
        warning = self.detector.weak_evidence_note()
        if self.detector.leader == "," and "," in self.detector.examples:
            return [f"{self._field} was read with a comma as the decimal mark.{warning}"]
        if warning:
            return [f"{self._field} was read with a point as the decimal mark.{warning}"]
        return []

    def _detect_and_normalize(self, cells: pl.Series, bare: pl.Series) -> pl.Series:
        """Normalizes the numbers with the decimal mark that is certain or, after trying both, the one that leads."""
        if self.detector.certain:
            return _normalize(bare, self.detector.certain)
        readings = {mark: _normalize(bare, mark) for mark in ".,"}
        if self._whole:  # `1.250` is an integer only if the point separates thousands
            differs = (readings["."] != readings[","]).fill_null(False)
            self.detector.add_evidence(",", cells.filter(differs & _has_fraction_like_a_group(readings["."])))
            self.detector.add_evidence(".", cells.filter(differs & _has_fraction_like_a_group(readings[","])))
        return self.detector.choose(cells, readings)

    def _scale_percentages(self, cells: pl.Series, texts: pl.Series, is_percent: pl.Series) -> pl.Series:
        indexes = (is_percent & texts.is_not_null()).arg_true()
        if indexes.is_empty() or self._percent_scale == "points":
            return texts
        if self._percent_scale == "fraction":
            return texts.clone().scatter(indexes, [_hundredth(text) for text in texts.gather(indexes)])
        example = indexes[texts.gather(indexes).arg_max() or 0]  # `0%` would show no difference
        self._unscaled_percent = cells[example].replace("e0%", "%"), texts[example]
        return texts

    def _check_currencies(self, cells: pl.Series, currencies: pl.Series) -> pl.Series:
        """Records the currencies, and returns a mask of the cells in another than the stated one."""
        foreign = []
        for written in currencies.drop_nulls().unique().sort():
            code = currency_code(written)
            self._amounts.setdefault(code, cells.filter(currencies == written)[0])
            if self._currency and code != currency_code(self._currency):
                foreign.append(written)
        return currencies.is_in(foreign).fill_null(False)

    def _percent_question(self, cell: str, number: str) -> Ambiguous:
        return Ambiguous(
            f"{self._field} has '{cell}', which could be stored as {number} or as {_hundredth(number)}. "
            "Say which is meant",
            code=Code.AMBIGUOUS_PERCENT,
            choices=[
                Choice(f"{cell} is {number}", {"percent": "points"}),
                Choice(f"{cell} is {_hundredth(number)}", {"percent": "fraction"}),
            ],
        )

    def _currency_question(self) -> Ambiguous:
        first, second, *_ = self._amounts.values()
        return Ambiguous(
            f"{self._field} has amounts in more than one currency, such as '{first}' and '{second}', "
            "which cannot be added up. Convert them and send the file again, or say which currency is meant",
            code=Code.MIXED_CURRENCIES,
            choices=[
                Choice(f"Load the amounts in {code}, and reject the rows in any other currency", {"currency": code})
                for code in self._amounts
            ],
        )


def _normalize(cells: pl.Series, decimal_mark: str) -> pl.Series:
    """Each cell with a decimal point and no thousands separators. Null if it is no number with this decimal mark."""
    other_mark = "," if decimal_mark == "." else "."
    separators = other_mark + _GROUP_SEPARATORS
    replacements = {**dict.fromkeys(separators, ""), decimal_mark: ".", _ARABIC_DECIMAL_MARK: "."}
    cell = pl.first()
    normalized = (
        pl.when(cell.str.len_bytes() > _MAX_LENGTH)
        .then(None)
        .when(cell.str.contains(_MARKED_EXACT))
        .then(cell.str.strip_suffix("e0"))
        .when(cell.str.contains(_number_pattern(decimal_mark, separators)))
        .then(cell.str.replace_many(replacements).str.strip_suffix("."))
    )
    return cells.to_frame().select(normalized).to_series()


def _number_pattern(decimal_mark: str, separators: str) -> str:
    separator = f"[{separators}]"
    fraction = f"(?:[{decimal_mark}{_ARABIC_DECIMAL_MARK}][0-9]*)?"
    ungrouped = f"(?:[0-9]+{fraction}|[{decimal_mark}][0-9]+){_EXPONENT}"
    in_thousands = f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"  # 1,234,567
    in_lakhs = f"[1-9][0-9]?(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}}"  # 12,34,567
    return rf"\A-?(?:{ungrouped}|(?:{in_thousands}|{in_lakhs}){fraction})\z"


def _has_fraction_like_a_group(texts: pl.Series) -> pl.Series:
    return (texts.str.contains(_ONE_GROUP) & ~texts.str.ends_with("000")).fill_null(False)


def _percent_scale(column: Column, maximum: Decimal | int | None, given: str | None) -> str | None:
    """Whether `85%` is 85 (`points`) or 0.85 (`fraction`). The option is only for fields that do not say."""
    if maximum is not None and maximum <= 1:
        return "fraction"
    if (maximum is not None and maximum >= 100) or _NAMED_AS_PERCENTAGE.search(column.field):
        return "points"
    return given


def _hundredth(text: str) -> str:
    """Moves the decimal point. A division would round a long number."""
    sign, digits, exponent = Decimal(text).as_tuple()
    return f"{Decimal((sign, digits, int(exponent) - 2)):f}"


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
