"""Starts the service with other size thresholds, and logs the name of each strategy that it then uses.

python -m tests.transformer.datasets.launcher '{"SMALL_ROW_COUNT": 0}' serve ...
"""

import json
import sys

from cubemill.cli import main
from cubemill.transformer import thresholds
from cubemill.transformer.datasets import affected_rows
from cubemill.transformer.datasets.preaggregate import PreAggregator
from cubemill.transformer.datasets.strategies import Strategies
from cubemill.transformer.load import copy_binary, unchanged

STRATEGIES = {
    "one statement": (Strategies, "_in_one_statement"),
    "temporary table": (Strategies, "_through_temp_table"),
    "new groups by hashing": (Strategies, "_new_groups_by_hashing"),
    "new groups by sorting": (Strategies, "_new_groups_by_sorting"),
    "pre-aggregation": (PreAggregator, "_group"),
    "listed join values": (affected_rows, "_first_key_is_listed"),
    "totals from Polars": (PreAggregator, "use_totals"),
    "unchanged rows": (unchanged, "_stored_in_range"),
    "binary copy": (copy_binary, "stream"),
}


def command(new_thresholds):
    return sys.executable, "-m", __name__, json.dumps(new_thresholds)


def strategies_used(service):
    log = service.log.read_text()
    return {name for name in STRATEGIES if f"strategy: {name}" in log}


def logged(name, function):
    def call(*arguments):
        print(f"strategy: {name}", file=sys.stderr, flush=True)
        return function(*arguments)

    return call


if __name__ == "__main__":
    for name, value in json.loads(sys.argv.pop(1)).items():
        assert hasattr(thresholds, name), name
        setattr(thresholds, name, value)
    for name, (owner, attribute) in STRATEGIES.items():
        setattr(owner, attribute, logged(name, getattr(owner, attribute)))
    sys.exit(main())
