"""From a file to a dataset: `read` a table, type its `columns`, encode the `target`, `split` the rows."""
