decode:
  batch_size: 32

score:
  judge: openai/whisper-base

cascade:
  asr: openai/whisper-base
  llm: HuggingFaceTB/SmolLM2-135M-Instruct
  prompt: You are a helpful assistant. Answer in at most eight words, repeating the details that the user gave.

report:
  share_corpus: true  # it is synthetic

pack:
  voice: true  # it is synthetic
