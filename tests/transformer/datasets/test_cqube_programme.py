"""A real cQube programme: 6 dimensions, 4 events and 90 datasets, with the tables that they must give."""

import csv
import json
import random
from collections import Counter

import pytest


def register(service, shared, calls=slice(None)):
    for line in (shared / "cqube/program.jsonl").read_text().splitlines()[calls]:
        call = json.loads(line)
        service.call("POST", call["path"], call["body"])


def data_files(shared):
    return sorted((shared / "cqube/data").glob("*.csv"))


def load(service, path, content=None):
    entry = service.load(path.stem, content or path.read_bytes(), path.stem.partition("_")[0], force=True)
    assert (entry["file_status"], entry["error_data_count"]) == ("Archived", 0), entry


def assert_tables_are_as_expected(service, shared):
    paths = sorted((shared / "cqube/expected").glob("*.csv"))
    assert len(paths) == 90
    for path in paths:
        names, *rows = csv.reader(path.read_text().splitlines())
        stored = [
            tuple(
                None if value is None else f"{value:.6f}" if name == "percentage" else str(value)
                for name, value in zip(names, row, strict=True)
            )
            for row in service.sql(f"SELECT {', '.join(names)} FROM ingestion.{path.stem}")
        ]
        assert Counter(stored) == Counter(tuple(cell or None for cell in row) for row in rows), path.stem


def test_datasets_defined_after_the_load_are_filled_from_every_row(start_service, shared):
    service = start_service()
    register(service, shared, slice(100))
    for path in data_files(shared):
        load(service, path)
        lines = path.read_text().splitlines()[1:]
        count = len(set(lines) if path.stem.startswith("dimension") else lines)
        assert service.sql(f"SELECT count(*) FROM ingestion.{path.stem}") == [(count,)]
    register(service, shared, slice(100, None))
    assert_tables_are_as_expected(service, shared)


@pytest.mark.parametrize("events_first", [False, True])
def test_whole_files_give_the_expected_tables(start_service, shared, events_first):
    service = start_service()
    register(service, shared)
    for path in sorted(data_files(shared), reverse=events_first):
        load(service, path)
    assert_tables_are_as_expected(service, shared)


def test_files_cut_into_pieces_in_any_order_give_the_expected_tables(start_service, shared):
    service, rng, pieces = start_service(), random.Random(7), []
    register(service, shared)
    for path in data_files(shared):
        header, *lines = path.read_text().splitlines()
        rng.shuffle(lines)
        pieces += [(path, "\n".join([header, *lines[start::3]])) for start in range(min(3, len(lines)))]
    rng.shuffle(pieces)
    for path, content in pieces:
        load(service, path, content)
    assert_tables_are_as_expected(service, shared)
