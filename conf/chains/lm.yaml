# Plain language modelling, on the lines of the files that `plain_text` names.
examples: texts
links:
  - {task: lm, target: reply}
