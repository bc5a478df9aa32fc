"""Generating each link in turn, on one KV cache."""
