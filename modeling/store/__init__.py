"""The run folder: its format, writing it, opening it, and bringing old ones up to date."""
