"""Which model to use and whom to act on: the `rules`, what they achieve as `policies`, and the `verdict`."""
