corpus:
  kind: mini
  mini: {train_exchanges: 120, dev_exchanges: 12, test_exchanges: 40}

turns:
  min_words: 1
  reply_roles: [agent]
