"""Checks for the mistakes that make a model look good: of the `data` before training, of the `models` after."""
