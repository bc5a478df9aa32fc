units:
  streams: 32

model:
  scratch: {layers: 4, width: 128, heads: 4, feed_forward: 384}
  head: {kind: depth, width: 512, code_dim: 64, sampled_streams: 1}
  voice_seconds: 0.56

pretrain: &training
  max_steps: 1100
  mix: {asr: 1, tts: 1, text: 1}
  batch_rows: 1000
  optimizer: muon
  learning_rate: 4e-3
  weight_decay: 1.0
  decay_share: 0.0
  eval_every: 500
  save_every: 500
  loss: {streams: [1, 0.5], guide: 1}
  noise: {user_codes: 0.1, reply_frames: 0.5, dropout: 0.2}

train:
  <<: *training
  max_steps: 1500
  mix: {asr: 0.5, tts: 1}
  decay_share: 1.0
