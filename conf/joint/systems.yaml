# The systems that --systems can name in a joint recipe. Its conf files may change these and add others.
extends:
  - stt_only.yaml
  - tts_only.yaml
  - plain_joint.yaml
  - stt_matched.yaml
  - tts_matched.yaml
  - unpaired.yaml
  - two_modality.yaml
  - refined.yaml
  - concatenated.yaml

systems:
  joint: {}

groups:
  ablations:
    pairing: {speech_alone: 0.333, text_alone: 0.333}
