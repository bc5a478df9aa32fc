# Sized for about a day of speech and one GPU.
extends: conf/train_smollm2.yaml

model:
  voice_seconds: 3

pretrain: &training
  max_steps: 6000
  batch_rows: 8000
  warmup_steps: 200
  eval_every: 250
  save_every: 250
  log_every: 20
  loss: {guide: 0.5}
  noise: {user_codes: 0.1, reply_frames: 0.3, dropout: 0.1}

train:
  <<: *training
  max_steps: 2000
  mix: {tts: 0.5}
