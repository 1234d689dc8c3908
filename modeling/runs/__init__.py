"""The three kinds of run (`training`, `scores` made elsewhere, a `later` check), and opening a `stored` one."""
