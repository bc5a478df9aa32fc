"""Corpus readers. A reader only makes manifests."""
