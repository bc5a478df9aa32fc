"""Parsers of transcript files. They know nothing of audio."""
