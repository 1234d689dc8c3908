name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # The last is the default, and .ci/try-versions finds the other.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14
            3.11
      - run: bash .ci/run
