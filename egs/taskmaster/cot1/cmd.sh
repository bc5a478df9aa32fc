# shellcheck shell=bash
# Where jobs run: local, slurm or queue. See docs/clusters.md. The environment overrides everything here.
export cmd_backend=${cmd_backend:-local}

# slurm: sbatch's flags, for jobs without and with GPUs. --cpus-per-task is for each GPU.
export slurm_cpu=${slurm_cpu:---time=4:00:00}
export slurm_gpu=${slurm_gpu:---time=24:00:00 --cpus-per-task=4}

# queue: your site's own queue.pl or pbs.pl, for SGE or PBS, with its flags. --gpu is added as needed.
export train_cmd=${train_cmd:-queue.pl}
export cuda_cmd=${cuda_cmd:-queue.pl}
