"""Devices, and the tricks that make models quick on them."""
