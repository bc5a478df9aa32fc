# The paper's decoding: a greedy transcript, then top-k sampling, with ten speech samples.
decode:
  transcript: {temperature: 0}
  reply: {temperature: 0.8, top_k: 30}
  speech: {temperature: 0.8, top_k: 30}
  samples: 10

test:
  voice: default

score:
  judge: openai/whisper-large-v3
