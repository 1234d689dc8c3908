"""`python -m modeling` is `omnibus` in a checkout."""

from .cli import main

if __name__ == "__main__":
    main()
