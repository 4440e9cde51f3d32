"""The planner switches that loads and refreshes set, each with its reason.

Temporary tables have no statistics, so Postgres can only guess at their sizes, and one wrong guess at a join can take
hours. The engine knows the row counts. It gives each statement a hint, which leaves the planner one sensible plan.
"""

from enum import Enum

from cubemill.spec.datasets.model import Plan
from cubemill.transformer.sql.relations import Relation

# Every switch that is set. A hint turns on those that it lists and turns off the others. Hash joins and index scans
# are always allowed.
_SWITCHES = (
    "seqscan",  # off where rows are found by index, or the whole stored table might be read for a few of them
    "nestloop",  # off for large inputs, where it might read one side again for each row of the other
    "hashagg",  # off only to have rows grouped by sorting
    "sort",  # off for large inputs, so that they are grouped by hash
    "mergejoin",  # never on: it sorts both sides, where a hash join reads each once
    "bitmapscan",  # mostly off: unlike an index scan, it visits a group's dead versions again on every load
)

# Room for a large file's hash tables and sorts, which would spill to disk under the default of 4 MB.
_WORK_MEM = "64MB"


class Hint(Enum):
    """A way to run a statement. Its value lists the switches that it turns on."""

    HASH = ("seqscan", "hashagg")
    """For many rows: reads each side once, and joins and groups by hash."""

    SORT = ("seqscan", "sort")
    """For many rows that make nearly as many groups: one sort both groups them and puts them in index order."""

    INDEX_SEARCH = ("hashagg",)
    """For many rows and a stored table: its `LATERAL` search uses the index, and all other joins are by hash."""

    NESTED_LOOP = ("nestloop", "hashagg", "sort")
    """For few rows: looks up each one by index, so the cost does not grow with the stored tables."""

    BLOCK_RANGES = ("bitmapscan", "hashagg")
    """For the rows of some files, days or join values: reads only the blocks in which an index finds them."""


def set_statement(hint: Hint) -> str:
    """The statements that apply a hint until another is applied or the transaction ends."""
    switches = [f"SET LOCAL enable_{switch} = {switch in hint.value}" for switch in _SWITCHES]
    return "; ".join([f"SET LOCAL work_mem = '{_WORK_MEM}'", *switches])


def reset_statement() -> str:
    """The statements that give the planner its free choice again."""
    return "; ".join(f"SET LOCAL enable_{switch} TO DEFAULT" for switch in _SWITCHES)


def for_join(rows: Relation) -> Hint:
    """The hint for joining these rows to a table that has an index for the join."""
    if rows.is_small:
        return Hint.NESTED_LOOP
    return Hint.HASH


def for_lookups(plan: Plan, rows: Relation) -> Hint:
    """The hint for joining these rows to a dataset's lookup tables. Only a lookup by one column has an index."""
    if all(len(lookup.using) == 1 for lookup in plan.lookups):
        return for_join(rows)
    return Hint.HASH


def for_stored_groups(plan: Plan, partials: Relation) -> Hint:
    """The hint for finding the stored groups that these partial aggregates touch, and for writing them back.

    No index serves the join to a referenced dataset, so a dataset that has one never gets a nested loop.
    """
    if for_lookups(plan, partials) is Hint.NESTED_LOOP and not plan.referenced:
        return Hint.NESTED_LOOP
    return Hint.INDEX_SEARCH
