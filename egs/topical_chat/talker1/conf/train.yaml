train:
  speller: &training
    max_steps: 1500
    batch_rows: 2000  # letters here, and frames below
    optimizer: muon
    learning_rate: 4e-3
    weight_decay: 0.05
    decay_share: 0.8
    eval_every: 500
    save_every: 500
    log_every: 100
    keep: last
  aligner: {<<: *training, max_steps: 1500, batch_rows: 1500}
  synthesizer: {<<: *training, max_steps: 500, batch_rows: 3000, weight_decay: 0.3, decay_share: 0.7, eval_every: 100}
