model:
  init: base
  base: {chat: HuggingFaceTB/SmolLM2-135M-Instruct, recogniser_precision: auto, recogniser_beams: 1}
  learn_voices: [ljspeech]

train:
  max_steps: 60
  eval_every: 30
  save_every: 30
  decay_share: 0.4
  batch_rows: 700
  learning_rate: 2e-3
  backbone_rate_scale: 0.5
  rehearsal: {count: 128}

score:
  judge_precision: auto

systems:
  cot: {chain: cot}  # its requests have nothing to do with each other
  base: {decode: {max_text_pieces: 24}}  # twice the longest true reply; speaking all that it says takes minutes
  tuned_cascade: {chain: tuned_cascade}
