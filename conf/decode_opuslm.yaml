extends: decode_paper.yaml

decode:
  batch_size: 1  # at 50 frames a second, the cache of one exchange's ten samples can reach 7 GB
