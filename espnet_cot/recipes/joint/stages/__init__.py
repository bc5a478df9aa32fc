"""Stages 3 to 13, and the summary."""
