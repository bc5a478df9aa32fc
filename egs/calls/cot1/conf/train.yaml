# The step count suits an hour or two of calls on a CPU: raise it, and batch_rows, with your data.
model: {init: base}

train: {max_steps: 60, eval_every: 10}
