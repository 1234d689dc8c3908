"""From a table to samples: type its `columns`, encode the `target`, keep both as a `schema`, and `split` the rows."""
