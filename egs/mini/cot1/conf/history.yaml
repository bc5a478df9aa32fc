# Adds calls in which the user asks about what they said earlier, and trains with history.
# ./run.sh --train_config conf/history.yaml --systems "cot history"
extends: scratch.yaml

corpus:
  mini: {train_exchanges: 400, dev_exchanges: 20, test_exchanges: 20, recall_calls: {train: 200, dev: 12, test: 34}}

pretrain:
  mix: {asr: 1, tts: 1, text_history: 2}

train:
  mix: {asr: 0.5, tts: 0.75, text_history: 2}

systems:
  cot: {chain: cot_history, decode: &first {samples: 1}}
  own_history: {group: history, like: cot, test: {history: own}}
  no_history: {group: history, chain: cot, against: cot, decode: *first, train: {mix: {asr: 0.5, tts: 0.75, text: 2}}}
