"""Which model to use and whom to act on: as figures, in words, and against an earlier run."""
