# Adds text alone and speech alone.
systems:
  unpaired:
    group: ablations
    against: plain_joint
    rivals: [stt_matched, tts_matched]
    train: {tasks: [stt, tts, t2t, s2s]}
