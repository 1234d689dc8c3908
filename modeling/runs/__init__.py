"""The kinds of run (`train`, `scores` made elsewhere, a `recheck`), and using a `stored` one to `predict`."""
