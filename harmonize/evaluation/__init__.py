"""Evaluation of results against their inputs: scores, method comparisons and rating studies."""
