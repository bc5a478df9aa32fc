"""Running a stage's shards as jobs."""
