"""Stages 1 and 2."""
