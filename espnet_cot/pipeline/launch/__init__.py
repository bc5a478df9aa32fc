"""Jobs on this machine, under Slurm, or through queue.pl."""
