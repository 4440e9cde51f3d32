"""What a refresh did to a dataset, and which of its source's rows found no single match in a join."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

MAX_SAMPLE_KEYS = 10

# A join value, by the names of its columns.
_Key: TypeAlias = dict[str, object]


class Report(Struct, frozen=True):
    """The groups written to a dataset, and the source rows left out of it, with a sample of their join values."""

    dataset: str
    groups_written: int = 0
    unmatched: int = 0
    ambiguous: int = 0
    unmatched_keys: tuple[_Key, ...] = ()
    ambiguous_keys: tuple[_Key, ...] = ()

    def __add__(self, other: "Report") -> "Report":
        return Report(
            self.dataset,
            self.groups_written + other.groups_written,
            self.unmatched + other.unmatched,
            self.ambiguous + other.ambiguous,
            _merge_samples(self.unmatched_keys, other.unmatched_keys),
            _merge_samples(self.ambiguous_keys, other.ambiguous_keys),
        )


def combine_reports(reports: Iterable[Report]) -> list[Report]:
    """Adds up the reports, giving one for each dataset."""
    by_dataset: dict[str, Report] = {}
    for report in reports:
        by_dataset[report.dataset] = by_dataset.get(report.dataset, Report(report.dataset)) + report
    return list(by_dataset.values())


def _merge_samples(first: Sequence[_Key], second: Sequence[_Key]) -> tuple[_Key, ...]:
    new_keys = [key for key in second if key not in first]
    return (*first, *new_keys)[:MAX_SAMPLE_KEYS]
