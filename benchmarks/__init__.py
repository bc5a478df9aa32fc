"""Benchmarks. Run them from the top of a checkout, as `python -m benchmarks.NAME`."""
