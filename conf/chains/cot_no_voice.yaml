links:
  - {task: asr, given: [user_speech], target: transcript}
  - {task: reply, given: [transcript], target: reply}
  - {task: tts, given: [reply], target: reply_speech}
