corpus:
  kind: dialogues
  source: $TASKMASTER
  dialogues:
    most: {train: 120, dev: 20, test: 120}  # spoken; the phrases are learnt from all that are for training

turns:
  min_words: 1  # "Yes" is a turn
  reply_roles: [agent]
