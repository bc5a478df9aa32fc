# The right reply depends on whether a request is said hurriedly or slowly, which no transcript shows.
# ./run.sh --train_config conf/pace.yaml --systems "cot tuned_cascade"
extends: train.yaml

corpus:
  mini: {train_exchanges: 0, dev_exchanges: 0, test_exchanges: 0, pace_calls: {train: 50, dev: 6, test: 25}}

model:
  learn_voices: []

train:
  max_steps: 80
  eval_every: 20
  rehearsal: null  # this model is only a probe
