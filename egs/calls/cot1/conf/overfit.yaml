# A check of the whole pipeline: the model must learn eight exchanges by heart.
#   ./run.sh --train_config conf/overfit.yaml --inference_config conf/overfit.yaml --test_sets train --tag overfit
extends: conf/train_smollm2.yaml

turns:
  max_seconds: 4  # short ones, to spare a CPU

split:
  max_train_exchanges: 8

model:
  voice_seconds: 0.16

pretrain:
  max_steps: 0

train:
  max_steps: 160
  batch_rows: 300
  learning_rate: 5e-4
  backbone_rate_scale: 0.6
  weight_decay: 0
  eval_every: 160
  save_every: 160
  keep: last

decode:
  reply: {temperature: 0}
  speech: {temperature: 0}
  samples: 1
  max_text_pieces: 32
  max_speech_seconds: 5
  cleanup: {enabled: false}  # people's replies do break the paper's limits

score:
  judge: openai/whisper-base
