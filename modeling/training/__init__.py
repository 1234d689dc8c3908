"""The parts of training: checked `specs`, the `search` and its `race`, the `fits`, and the `fitted` model."""
