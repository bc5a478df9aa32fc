# STT alone, on the paired data.
systems:
  stt_only: {group: ablations, train: {tasks: [stt]}}
