# The paper's decoding: a greedy transcript, then top-k sampling, with ten speech samples.
decode:
  transcript: {temperature: 0}
  reply: {temperature: 0.8, top_k: 30}
  speech: {temperature: 0.8, top_k: 30}
  samples: 10
  cleanup: {cut_third_pair: true, reply_ratio: 3}
  batch_size: 2  # at 1.7B parameters, the cache of one exchange's ten samples can reach 2 GB

test:
  voice: default

score:
  judge: openai/whisper-large-v3
  # The paper's own: {judge: large, judge_library: openai-whisper, utmos: "tarepan/SpeechMOS:v1.2.0"}
