"""What acts on a whole recipe: running a stage, checking a run, and `init`, `status` and `clean`."""
