# Light enough for a CPU. For figures to publish, use --inference_config conf/decode_paper.yaml.
decode:
  samples: 2
  max_text_pieces: 128
  max_speech_seconds: 20

score:
  judge: openai/whisper-base
