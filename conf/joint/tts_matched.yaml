# A baseline for `unpaired`, with the same unpaired data and no STT.
systems:
  tts_matched:
    group: ablations
    against: tts_only
    aligner: stt_only
    train: {tasks: [tts, t2t, s2s]}
