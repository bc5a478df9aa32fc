# Switchboard with the paper's turn rules, which are the defaults, tested on Eval2000.
corpus: {kind: switchboard, source: $SWBD}

extra_corpora:
  eval2000: {kind: eval2000, source: $SWBD}

turns:
  restore_with: HuggingFaceTB/SmolLM2-1.7B-Instruct  # the paper restores case and punctuation with an LLM

split: {dev_share: 0.02, test_share: 0}
