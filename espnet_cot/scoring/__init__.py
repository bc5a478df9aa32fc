"""Selection among speech samples, and the metrics."""
