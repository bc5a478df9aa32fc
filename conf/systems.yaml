# The systems that --systems can name, beside any chain. A recipe's conf files may change these and add others.
systems:
  cot: {}
  direct: {}
  tuned_cascade: {}
  cascade: {zero_shot: true}
  cascade_true_transcript: {like: cascade, test: {true_transcript: true}}  # the paper's text baseline

  true_transcript: {group: ablations, like: cot, test: {true_transcript: true}}
  no_voice: {group: ablations, chain: cot_no_voice, against: cot}
  no_cleanup: {group: ablations, like: cot, decode: {cleanup: {enabled: false}}}
  no_stage_7: {group: ablations, chain: cot, stage_7: false, against: cot}
  asr_before: {group: ablations, like: cot, chain: asr, stage_8: false}
  judge_selects: {group: ablations, like: cot, select: {by_judge: true}}

  # The chain still has the user's audio to go by, and the cascade has not. Only first samples are plotted.
  cot_corrupt_0: &cot {group: corruption, like: cot, decode: {samples: 1}, test: {true_transcript: true}}
  cot_corrupt_10: {<<: *cot, test: {corruption: 0.1}}
  cot_corrupt_25: {<<: *cot, test: {corruption: 0.25}}
  cot_corrupt_50: {<<: *cot, test: {corruption: 0.5}}
  tuned_cascade_corrupt_0: &cascade {<<: *cot, like: tuned_cascade}
  tuned_cascade_corrupt_10: {<<: *cascade, test: {corruption: 0.1}}
  tuned_cascade_corrupt_25: {<<: *cascade, test: {corruption: 0.25}}
  tuned_cascade_corrupt_50: {<<: *cascade, test: {corruption: 0.5}}
