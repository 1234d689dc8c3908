"""Checks for the mistakes that make a model look good: of the `data`, then of the `models` and the `decision`."""
