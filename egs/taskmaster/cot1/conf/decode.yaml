decode:
  batch_size: 32
  max_text_pieces: 64

# The talker is not trained here, and judging its speech would take as long as all else.
test: {texts_only: true}

score:
  judge: openai/whisper-base
