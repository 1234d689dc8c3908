"""What the diagnostics share: the case that they look at, their form, how they are run, and their marks."""
