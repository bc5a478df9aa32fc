examples: turns
links:
  - {task: asr, given: [user_speech], target: transcript}
