"""A scorecard or a logistic regression as one SQL query, proved against `predict` before it is written."""
