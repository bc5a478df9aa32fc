"""This toolkit and its peers, in turn, on the same work. `utils/benchmark.sh` runs it."""
