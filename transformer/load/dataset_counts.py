"""Counting what a file does to the datasets: its rows that find no match, and the loaded rows that it moves."""

from collections.abc import Sequence

from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import DatasetCounts, File
from cubemill.transformer.datasets import unmatched
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.refresh import Refresh
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.datasets.restatement import count_restated
from cubemill.transformer.load.questions import Incoming, ask_before_restating
from cubemill.transformer.load.staging import StagedFile, of_files
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.fragments import parameter, sql
from cubemill.transformer.sql.relations import Delta, Relation
from cubemill.transformer.sql.temp_tables import TempTables


async def refresh_and_count(
    temp: TempTables,
    catalog: Catalog,
    spec: Spec,
    delta: Delta | None,
    files: Sequence[File],
    staged: StagedFile | None,
) -> list[Report]:
    """Refreshes the spec's datasets, or without a delta rebuilds them, and records the counts of the new files.

    `staged` is the new file, if there is only one. Several files' moved rows are put down to the first.
    """
    datasets = catalog.derived_from(spec.id)
    affected = AffectedRows(temp, spec, table(spec.table), delta)
    restated = 0
    if files and spec.kind is Kind.DIMENSION:
        restated = await count_restated(temp, affected, catalog)
        if staged and not files[0].replaced_pids:
            ask_before_restating(spec, Incoming.of(files[0]), staged.column_names, restated)
    refresh = Refresh(temp, datasets)
    if staged and staged.totals:
        refresh.use_totals(spec, staged.rows, staged.totals)
    reports = await refresh.apply(spec, delta, affected) if delta else await refresh.rebuild()
    if not files:
        return reports

    left_out = {report.dataset: report.unmatched + report.ambiguous for report in reports}
    has_seen_every_row = delta is None or (staged is not None and delta.added is staged.rows)
    suspects = [dataset for dataset in datasets if left_out[dataset.name] or not has_seen_every_row]
    by_pid = await unmatched.count_by_file(temp, spec, _rows_of(spec, files, staged), suspects)
    if len(files) == 1 and delta and spec.kind is not Kind.DIMENSION:
        # A dataset further on joins rows that each stand for several of the file's, and can count only those.
        further = [left_out[dataset.name] for dataset in datasets if spec.id not in plan_of(dataset).input_ids]
        by_pid[files[0].pid] = max([by_pid[files[0].pid], *further])

    for file in files:
        counts = DatasetCounts(min(by_pid[file.pid], file.stats.accepted), restated if file is files[0] else 0)
        if counts != DatasetCounts():
            await tracker.record_dataset_counts(temp.connection, file.pid, counts)
    return reports


def _rows_of(spec: Spec, files: Sequence[File], staged: StagedFile | None) -> Relation:
    """The files' rows, or their totals, with `_file_id` and `_rows`."""
    if staged is None:
        template = "SELECT *, 1 AS _rows FROM {table} WHERE {of_files}"
        query = sql(template, table=table(spec.table), of_files=of_files(files))
    elif staged.totals and staged.totals.complete:
        pid = parameter(str(staged.pid), "bigint")
        query = sql("SELECT *, {pid} AS _file_id FROM {totals}", pid=pid, totals=staged.totals.complete.sql)
    else:
        query = sql("SELECT *, 1 AS _rows FROM {rows} AS r", rows=staged.rows.sql)
    return Relation.subquery(query, sum(file.stats.accepted for file in files))
