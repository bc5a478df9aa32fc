# One decoder that learns to hear and to speak from the calls themselves. That takes a hundred hours or more.
extends: conf/train_smollm2.yaml

decode:
  samples: 2
  max_text_pieces: 128
  max_speech_seconds: 20
