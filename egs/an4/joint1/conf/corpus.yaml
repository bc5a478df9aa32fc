corpus: {kind: an4, source: $AN4}

split: {dev_share: 0.08}  # of the training speakers
