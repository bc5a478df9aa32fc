score: {judge: openai/whisper-large-v3, dev_judge: openai/whisper-small}
