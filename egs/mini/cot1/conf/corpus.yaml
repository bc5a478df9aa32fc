corpus:
  kind: mini
  mini: {train_exchanges: 160, dev_exchanges: 20, test_exchanges: 60}

turns:
  min_words: 1
  reply_roles: [agent]
