# OpusLM on one GPU of 24 GB. These training settings are our own, and untuned.
extends: train_opuslm.yaml

train:
  lora: {rank: 16, alpha: 32}
  max_steps: 5000
  batch_rows: 4000
  accumulate: 8
  learning_rate: 1e-5  # of the speech embeddings and heads, which are trained already
  backbone_rate_scale: 20
  warmup_steps: 200
  parallel: ddp
  eval_every: 250
  save_every: 100
