# For a GPU. The paper gives no sizes, so these are our own, and they are untried.
model: {layers: 12, text_layers: 3, width: 384, heads: 6}

vocoder: {model: microsoft/speecht5_hifigan}

train:
  max_steps: 100000
  batch_rows: 12000
  learning_rate: 1e-3
  weight_decay: 0.05
  warmup_steps: 2000
  eval_every: 2000
  save_every: 1000
  shares: {t2t: 0.5, s2s: 0.5}
