"""Weights, tables and YAML files."""
