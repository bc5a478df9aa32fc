corpus:
  kind: mini
  mini: {train_exchanges: 400, dev_exchanges: 20, test_exchanges: 50}

split: {by: recording}
