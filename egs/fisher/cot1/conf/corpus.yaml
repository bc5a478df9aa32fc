extends: conf/corpus_swbd.yaml

extra_corpora:
  fisher: {kind: fisher, source: $SWBD, weight: 1}

split: {dev_share: 0.004}
