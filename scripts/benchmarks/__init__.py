"""Benchmarks of each interface against its baseline."""
