# The same model, with the passes that do best on dev.
systems:
  refined:
    group: ablations
    like: two_modality
    rivals: [stt_matched, tts_matched]
    decode: {stt_passes: null, tts_passes: null}
