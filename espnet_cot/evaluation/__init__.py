"""Scoring models on a table of recordings, with no recipe."""
