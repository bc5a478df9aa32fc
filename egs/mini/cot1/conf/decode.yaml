decode:
  reply: {temperature: 0.3}
  speech: {temperature: 0.5}
  samples: 4
  max_text_pieces: 64
  max_speech_seconds: 8
  batch_size: 32

score:
  judge: openai/whisper-base

cascade:
  asr: openai/whisper-base
  llm: HuggingFaceTB/SmolLM2-135M-Instruct
  prompt: You are a helpful assistant. Answer in at most eight words, repeating the details that the user gave.

pack:
  voice: true  # it is synthetic
