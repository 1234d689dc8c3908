"""Judge stored runs on later rows: what has changed, what acting achieved, and which run is better."""
