"""Score new rows with a stored run: whom to act on, why, and whom to hold back."""
