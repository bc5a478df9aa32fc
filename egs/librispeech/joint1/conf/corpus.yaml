corpus:
  kind: librispeech
  source: $LIBRISPEECH
  options: {dataset_parts: [train-clean-100, train-clean-360, dev-clean, test-clean]}

extra_corpora:
  other:
    kind: librispeech
    source: $LIBRISPEECH
    options: {dataset_parts: [test-other]}
    set: test_other
