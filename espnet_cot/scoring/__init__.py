"""Recognisers that listen to generated speech, and the metrics."""
