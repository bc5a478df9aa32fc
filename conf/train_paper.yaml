# The paper's scale: a 1.7B body, and 20 epochs of 10,000 batches of 15,000 bins on 4 GPUs, accumulated 16 times.
# The paper starts from a SpeechLM with its own tokenizers. This starts from the text model and Mimi, so stage 7 must
# teach it speech; that stage's settings are our own choice.
model:
  backbone: HuggingFaceTB/SmolLM2-1.7B
  head: {kind: delay, width: 2048}
  voice_seconds: 10

pretrain: &training
  max_steps: 12500
  mix: {asr: 1, tts: 1, text: 1}
  batch_rows: 3750  # 15,000 bins at the paper's 50 frames a second hold as much speech as this at Mimi's 12.5
  accumulate: 64
  learning_rate: 1e-3
  backbone_rate_scale: 0.1
  warmup_steps: 500
  eval_every: 625
  save_every: 125
  loss: {text: 1, end: 10, streams: [0.5, 0.0625]}

train:
  <<: *training
  mix: {}
  learning_rate: 1e-5
  backbone_rate_scale: 1
  warmup_steps: 1560  # the paper's 25,000, counted in batches
