"""Derived datasets, kept equal to a from-scratch `GROUP BY` by incremental view maintenance.

A load, replacement or deletion makes a delta: rows added and rows removed. These modules say what a refresh means:

- `refresh` takes the delta to each dataset in turn. The groups rewritten in one are the delta for those built on it.
- `aggregate_state` lists the sums and counts that a dataset stores for each group.
- `partial_aggregates` computes them for the delta's rows, which are matched to dimensions through `joins`.
- `matches` says what a join value matches, and `history` on which days a dimension's row holds.
- `merge` adds the partial aggregates to the stored ones, `percentiles` finds each median again, and `extremes`
  each minimum and maximum that was removed.
- `unmatched` counts the rows that find no match, and `restatement` those that a dimension's file moves.
- `left_out` reads the stored counts of unmatched rows, for the API and the metrics.
- `reports` says what was done, and `verify` compares the result with the plain `GROUP BY` of `from_scratch`.

These make it fast, and never change its result:

- `strategies` chooses how the touched groups are read and written.
- `preaggregate` groups a large delta once for all the datasets that read it.
- `totals` groups a large file in Polars while it is copied, so that its rows need not be read back.
- `affected_rows` finds the source rows whose match in a dimension has changed.
"""
