extends: conf/joint/train_large.yaml

pairing: &pairing {speech_alone: 0.3, text_alone: 0.3}

groups:
  ablations: {pairing: *pairing}
