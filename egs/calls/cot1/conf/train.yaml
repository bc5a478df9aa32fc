# The step count suits minutes of speech on a CPU: raise it, and batch_rows, with your data.
model: {init: base}

train: {max_steps: 24, warmup_steps: 4, eval_every: 8, rehearsal: {count: 128}}
