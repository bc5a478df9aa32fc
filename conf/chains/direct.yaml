# Speech to speech, with no text between.
links:
  - {task: speech_reply, given: [user_speech, voice], target: reply_speech}
