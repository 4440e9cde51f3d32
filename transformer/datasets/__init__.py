"""Derived datasets, kept equal to a from-scratch `GROUP BY` by passing each change down to them."""
