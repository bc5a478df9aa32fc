# Light enough for a CPU. For figures to publish, use --inference_config conf/decode_paper.yaml.
score:
  judge: openai/whisper-base
