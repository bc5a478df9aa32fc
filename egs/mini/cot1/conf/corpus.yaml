corpus:
  kind: mini
  mini: {train_exchanges: 200, dev_exchanges: 20, test_exchanges: 100}

turns:
  min_words: 1
  reply_roles: [agent]
