"""What to try next, from the training rows alone, and the project's record of what has been tried."""
