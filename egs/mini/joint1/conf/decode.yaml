score: {judge: openai/whisper-base, dev_judge: openai/whisper-tiny}

pack:
  voice: true  # it is synthetic
