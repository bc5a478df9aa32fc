# The chain of thought. Each text is given again to the next link, so that every link looks like its single task.
links:
  - {task: asr, given: [user_speech], target: transcript}
  - {task: reply, given: [transcript], target: reply}
  - {task: tts, given: [reply, voice], target: reply_speech}
