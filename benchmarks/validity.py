"""Measure the intervals, the tests and the decision against a known truth. docs/validity.md has the methods."""

import argparse

from . import advice, default_split, later, loop, nested, plain_rows, profit_rule, snapshots, unequal_rows

# Each case, and its usual number of simulated tables.
CASES = {
    "split": (default_split.main, 90),
    "plain": (plain_rows.main, 1000),
    "unequal": (unequal_rows.main, 1000),
    "nested": (nested.main, 400),
    "loop": (loop.main, 100),
    "profit": (profit_rule.main, 300),
    "snapshots": (snapshots.main, 5),
    "later": (later.main, 500),
    "advice": (advice.main, 120),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--sets", type=int, help="How many tables to simulate for each figure.")
    options = parser.parse_args()
    for name in options.cases:
        measure, usual = CASES[name]
        print(f"== {name}, {options.sets or usual:,} tables each", flush=True)
        measure(options.sets or usual)


if __name__ == "__main__":
    main()
