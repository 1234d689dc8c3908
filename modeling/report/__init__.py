"""Results as files and pages: `figures`, `tables`, `summary`, `pages`, and the `folder` that holds them."""
