links:
  - {task: reply, given: [transcript], target: reply}
