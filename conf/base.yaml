# `--model base`, and the defaults of every recipe that starts from it with `model: {init: base}`.
units: {streams: 32}

model:
  base:
    chat: HuggingFaceTB/SmolLM2-360M-Instruct
    recogniser: openai/whisper-base.en
    instruction: You are a voice assistant. Answer in one short sentence.

train:
  max_steps: 200
  batch_rows: 800
  learning_rate: 2e-3
  backbone_rate_scale: 0.25
  weight_decay: 0
  warmup_steps: 10
  eval_every: 25
  save_every: 50
  log_every: 10
  lora: {rank: 16, alpha: 32}
  rehearsal: {share: 0.5}

decode:
  reply: {temperature: 0}
  samples: 1
  max_speech_seconds: 120

systems:
  cot: {chain: cot_history}
  base: {like: cot, stage_8: false}
  tuned_cascade: {chain: tuned_cascade_history}
  direct: {group: from_scratch}  # the talker needs a text
  no_voice: {group: from_scratch}  # and no voice prompt is in the sequence
  no_stage_7: {group: from_scratch}
