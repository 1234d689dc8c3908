"""Where heavy work runs: one cached pool, on this machine or a cluster, that carries the user's code along."""

import gc


def collect_garbage_seldom() -> None:
    """For a process of our own. By default the collector keeps walking the libraries' half a million objects."""
    gc.set_threshold(50_000)
