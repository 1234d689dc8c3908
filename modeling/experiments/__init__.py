"""Whom acting changes: learning that from a randomised test, and what it is worth."""
