extends: conf/joint/train_large.yaml

pairing: &pairing {speech_alone: 0.39, text_alone: 0.39}

groups:
  ablations: {pairing: *pairing}
