"""The user's side of a run: the `settings`, the project `folder`, a snapshot of the `user_code`, and the `limits`."""
