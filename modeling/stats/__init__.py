"""Arrays in, numbers out. What is undefined is NaN."""
