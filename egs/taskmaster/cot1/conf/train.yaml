# Sized for two cores. With a GPU, leave out `chat` and `corpus.dialogues.most`, and raise max_steps.
model:
  init: base
  base: {chat: HuggingFaceTB/SmolLM2-135M-Instruct}
  learn_phrases: true

train:
  max_steps: 80
  eval_every: 40
  decay_share: 0.6
  backbone_rate_scale: 0.5
  rehearsal: {count: 96, share: 0.2}
