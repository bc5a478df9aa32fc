"""Atomic writes, fingerprints and workspace paths."""
