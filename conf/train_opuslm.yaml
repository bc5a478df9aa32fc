# The paper's recipe: OpusLM, its tokenizers, and its post-training. Needs the extra [espnet]. See docs/paper.md.
units:
  kind: espnet
  model: ftshijt/espnet_codec_dac_large_v1.4_360epoch
  streams: 8
  ssl:
    library: espnet
    model: espnet/xeus/model/xeus_checkpoint_new.pth
    layer: null  # the final output: what the authors call layer 18 comes after the closing norm
    clusters: 5000
    centroids: espnet/xeus/model/km_opus_lm.mdl

model:
  opuslm: espnet/OpusLM_1.7B_Anneal
  voice_seconds: 10

train:
  max_steps: 12500  # 20 epochs of 10,000 batches, accumulated 16 times
  batch_rows: 15000
  accumulate: 64  # 16 on each of 4 GPUs. Any number of GPUs makes the same updates.
  learning_rate: 1e-5
  warmup_steps: 1560  # the paper's 25,000, counted in batches
  loss: {text: 1, end: 10, streams: [0.5, 0.0625]}
  # The rest is our own choice.
  weight_decay: 0.01
  parallel: fsdp
  checkpoint_activations: true
  eval_every: 625
  save_every: 25
