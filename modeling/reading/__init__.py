"""From bytes and cells to numbers, dates and categories. `read` gives a table, and `parse` reads its columns."""
