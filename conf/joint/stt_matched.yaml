# A baseline for `unpaired`, with the same unpaired data and no TTS.
systems:
  stt_matched: {group: ablations, against: stt_only, train: {tasks: [stt, t2t, s2s]}}
