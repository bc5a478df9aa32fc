"""Manifests, audio and turns."""
