"""Stages 1 to 3."""
