"""Rejecting the numbers that are too long for a dataset that averages them; see `spec.datasets.digit_limits`."""

from decimal import Decimal

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.spec.model import DigitLimit, Spec
from cubemill.spec.violations import Violation


def digit_violations(spec: Spec, rows: pl.DataFrame) -> list[RowViolations]:
    """The numbers are text, as in an accepted file."""
    violations = []
    for limit in spec.digit_limits:
        if limit.column not in rows.columns:
            continue
        texts = rows[limit.column]
        doubtful = texts.filter(texts.str.contains(rf"[eE]|[0-9]{{{limit.before + 1}}}")).unique()
        too_long = [text for text in doubtful if not _fits(Decimal(text), limit)]
        if too_long:
            field = next(column.field for column in spec.columns if column.name == limit.column)
            message = (
                f"must have at most {limit.before} digits before the point and {limit.after} after it, "
                "to fit in a dataset with so many averages"
            )
            indexes = texts.is_in(too_long).arg_true()
            violations.append(RowViolations.at(indexes, Violation((field,), "storable", message)))
    return violations


def _fits(number: Decimal, limit: DigitLimit) -> bool:
    whole, _, fraction = f"{number:f}".partition(".")
    return len(whole.lstrip("-0")) <= limit.before and len(fraction.rstrip("0")) <= limit.after
