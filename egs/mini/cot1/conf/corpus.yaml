corpus:
  kind: mini
  mini: {train_exchanges: 800, dev_exchanges: 80, test_exchanges: 100}

turns:
  min_words: 1
  reply_roles: [agent]
