# One small decoder that learns to hear, write and speak from nothing but this corpus.
# ./run.sh --train_config conf/scratch.yaml
corpus:
  mini: {train_exchanges: 800, dev_exchanges: 80, test_exchanges: 100}

units:
  streams: 32  # the head predicts the acoustic streams as one vector, so more of them cost it nothing

model:
  scratch: {layers: 4, width: 128, heads: 4, feed_forward: 384}
  head: {kind: depth, width: 512, code_dim: 64, sampled_streams: 1}
  voice_seconds: 0.56

pretrain: &training
  max_steps: 1200
  mix: {asr: 1, tts: 1, text: 3}
  batch_rows: 1000
  optimizer: muon
  learning_rate: 4e-3
  decay_share: 0  # post-training goes on at the same rate
  eval_every: 400
  save_every: 400
  loss: {text: 2, streams: [1, 0.5], guide: 1}
  # With less decay and noise, the model recites its training replies and speaks the wrong words for new ones.
  weight_decay: 1
  noise: {user_codes: 0.1, reply_frames: 0.5, dropout: 0.2}

train:
  <<: *training
  max_steps: 2000
  mix: {asr: 0.5, tts: 1, text: 2.5}
  weight_decay: 0.7
  decay_share: 1

systems:  # on dev, both baselines did best with every step spent on their own chain
  direct: {train: {mix: {}}}
  tuned_cascade: {train: {mix: {}}}

decode:
  reply: {temperature: 0.3}
  speech: {temperature: 0.5}
  samples: 4
  max_text_pieces: 64
  max_speech_seconds: 8
  cleanup: {cut_third_pair: true, reply_ratio: 3}
