# A check of the whole pipeline: the model must learn eight exchanges by heart.
#   ./run.sh --train_config conf/overfit.yaml --inference_config conf/overfit.yaml --test_sets train --tag overfit
extends: conf/train_smollm2.yaml

split:
  max_train_exchanges: 8

pretrain:
  max_steps: 0

train:
  max_steps: 150
  batch_rows: 400
  learning_rate: 3e-3
  backbone_rate_scale: 0.1
  weight_decay: 0
  eval_every: 150
  save_every: 150
  keep: last

decode:
  reply: {temperature: 0}
  speech: {temperature: 0}
  samples: 1
  cleanup: {enabled: false}  # people's replies do break the paper's limits

score:
  judge: openai/whisper-base
