lessons:
  source: $TOPICAL_CHAT
  utterances: {train: 1300, dev: 25}
  voices:
    kristin: rhasspy/piper-voices/en/en_US/kristin/medium/en_US-kristin-medium.onnx
    john: rhasspy/piper-voices/en/en_US/john/medium/en_US-john-medium.onnx
    ljspeech: rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
