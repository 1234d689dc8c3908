"""Why a row has its score: Shapley values over the user's own columns, against rows that the run has stored."""
