# TTS alone, on the paired data.
systems:
  tts_only: {group: ablations, aligner: stt_only, train: {tasks: [tts]}}
