"""Your own scorers, estimators and diagnostics. A copy of this folder goes into every run."""
