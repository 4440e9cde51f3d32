"""Derived datasets, kept equal to a from-scratch `GROUP BY` by passing each change down to them.

A load, replacement or deletion is one change: rows added and rows removed. `flow` takes it to each dataset in turn.
There `condensing` totals the rows, `grouping` joins them to `lookups` and groups them, and `folding` merges their
figures into the stored `summaries`. The groups rewritten are the change for the datasets below. `reports` says what
was done, and `verifying` checks the result by the plain route.
"""
