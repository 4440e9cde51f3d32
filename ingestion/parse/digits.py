"""Digits of any script, such as `४२` or `٤٢`."""

import sys
from functools import cache

import polars as pl

_OTHER_DIGIT = r"[\d&&[^0-9]]"
_FULL_WIDTH_OFFSET = 0xFEE0  # from an ASCII character to its twin in Chinese and Japanese text


def with_ascii_digits(cells: pl.Series) -> pl.Series:
    """The cells with every digit written as one of 0 to 9, and the full-width marks among them as ASCII."""
    if not cells.str.contains(_OTHER_DIGIT).any():
        return cells
    return cells.str.replace_many(_ascii_by_digit())


@cache
def _ascii_by_digit() -> dict[str, str]:
    digits = {digit: str(int(digit)) for digit in map(chr, range(128, sys.maxunicode)) if digit.isdecimal()}
    return digits | {chr(ord(mark) + _FULL_WIDTH_OFFSET): mark for mark in ".,-+/:()"}
