"""Measurements behind docs/performance.md and docs/validity.md. Run each with `python -m benchmarks.NAME`."""
