corpus:
  kind: dialogues
  source: $TASKMASTER
  dialogues:
    most: {train: 160, dev: 24, test: 110}  # spoken; the phrases are learnt from all that are for training

turns:
  min_words: 1  # "Yes" is a turn
  reply_roles: [agent]
