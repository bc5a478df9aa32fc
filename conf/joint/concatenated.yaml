# As `refined`, but the two streams are concatenated and projected, and not added.
systems:
  concatenated: {group: ablations, against: refined, model: {fusion: concatenate}}
