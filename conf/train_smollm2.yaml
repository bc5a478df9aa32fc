# SmolLM2-135M on Mimi. The step counts suit minutes of speech on a CPU: raise them, and batch_rows, with your data.
model:
  backbone: HuggingFaceTB/SmolLM2-135M-Instruct
  voice_seconds: 1

pretrain: &training
  max_steps: 20
  mix: {asr: 1, tts: 1, text: 1}
  batch_rows: 600
  learning_rate: 1e-3
  backbone_rate_scale: 0.2  # the speech layers are new; the backbone should keep its English
  warmup_steps: 5
  eval_every: 10
  save_every: 20
  log_every: 5

train:
  <<: *training
  max_steps: 30
  mix: {}
