mel: {hop: 160, window: 512}  # a short window keeps apart the bursts of B, D, P and T

model: {layers: 4, text_layers: 1, width: 128, expansion: 2, channels: 32, stack: 4}

train:
  max_steps: 5000
  batch_rows: 800
  shares: {tts: 0.5, st2t: 0.25, st2s: 0.15, t2t: 0.1, s2s: 0.1}
  optimizer: muon
  learning_rate: 4e-3
  weight_decay: 0.2
  warmup_steps: 100
  decay_share: 0.7
  eval_every: 500
  save_every: 500

groups:
  ablations:
    train: {max_steps: 1200, shares: {st2s: 0.25, t2t: 0.25, s2s: 0.25}}
