"""Derived datasets: their definitions, in both formats, and the plan that computes them."""
