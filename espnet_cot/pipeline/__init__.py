"""What lets a stage be run again, in part or on a cluster: stamps, shards and jobs."""
