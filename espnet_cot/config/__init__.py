"""Strict typed YAML."""
