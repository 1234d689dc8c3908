"""The parts of training: checked `entries`, the `race` among candidates, the `fits`, and the `probes` of a winner."""
