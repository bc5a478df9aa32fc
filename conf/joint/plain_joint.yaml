# STT and TTS in one network.
systems:
  plain_joint: {group: ablations, rivals: [stt_only, tts_only], train: {tasks: [stt, tts]}}
