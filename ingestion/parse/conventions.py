"""A table is written with one decimal mark and one order of day and month, so any column proves them for the rest."""

from collections.abc import Mapping

from cubemill.core.errors import Choice, Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse import date_text
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.spec.columns import Column


def share_evidence(detectors: Mapping[Column, FormatDetector], options: ReadOptions) -> None:
    """Lends each column what the others have shown. Raises `Ambiguous` if two columns contradict each other."""
    undecided = {column: detector for column, detector in detectors.items() if not detector.given}
    numbers = {column.field: detector for column, detector in undecided.items() if column.type.is_numeric}
    dates = {column.field: detector for column, detector in undecided.items() if column.type.is_temporal}

    marks = _share(numbers)
    if len(marks) > 1 and options.decimal != "by_column":
        raise _mixed_decimals({mark: (field, numbers[field].examples[mark]) for mark, field in marks.items()})
    orders = _share(dates)
    if len(orders) > 1 and options.mixed_dates in (None, "reject"):
        raise _mixed_dates({order: (field, dates[field].examples[order]) for order, field in orders.items()})


def _share(detectors: Mapping[str, FormatDetector]) -> dict[str, str]:
    """Shares the evidence if it all agrees. Returns each format that some field has proved, with such a field."""
    witnesses = {field: detector for field, detector in detectors.items() if detector.examples}
    proved = {detector.leader: field for field, detector in witnesses.items()}
    if len({name for detector in witnesses.values() for name in detector.examples}) == 1:
        for detector in detectors.values():
            detector.borrow(list(witnesses.values()))
    return proved


def _mixed_decimals(examples: Mapping[str, tuple[str, str]]) -> Ambiguous:
    point_field, point_cell = examples["."]
    comma_field, comma_cell = examples[","]
    return Ambiguous(
        f"{point_field} has '{point_cell}', as if the decimal mark were a point, "
        f"but {comma_field} has '{comma_cell}', as if it were a comma. Say which is meant",
        code=Code.AMBIGUOUS_DECIMAL,
        choices=[
            Choice("Each column has its own decimal mark", {"decimal": "by_column"}),
            Choice(f"It is a point: reject rows such as {comma_cell}", {"decimal": "."}),
            Choice(f"It is a comma: reject rows such as {point_cell}", {"decimal": ","}),
        ],
    )


def _mixed_dates(examples: Mapping[str, tuple[str, str]]) -> Ambiguous:
    choices = [Choice("Each column has its own order", {"mixed_dates": "by_column"})]
    for order, (_, cell) in examples.items():
        for pattern in date_text.possible_formats(cell, "%Y"):
            options = {"date_format": pattern, "mixed_dates": "reject"}
            choices.append(Choice(f"All dates are {order}: reject the rows that are not", options))
    findings = [f"{field} has '{cell}', which is {order}" for order, (field, cell) in examples.items()]
    return Ambiguous(f"{', but '.join(findings)}. Say which is meant", code=Code.MIXED_DATES, choices=choices)
