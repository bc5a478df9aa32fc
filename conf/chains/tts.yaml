examples: turns
links:
  - {task: tts, given: [reply, voice], target: reply_speech}
