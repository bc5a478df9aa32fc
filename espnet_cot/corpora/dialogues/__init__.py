"""Typed dialogues: their formats, and the synthetic voices that say them."""
