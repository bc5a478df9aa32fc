score: {judge: openai/whisper-base, dev_judge: openai/whisper-tiny}

report:
  share_corpus: true  # it is synthetic

pack:
  voice: true  # it is synthetic
