# Adds ST2T and ST2S, and still decodes in one pass.
systems:
  two_modality: {group: ablations, against: unpaired, decode: {stt_passes: 1, tts_passes: 1}}
