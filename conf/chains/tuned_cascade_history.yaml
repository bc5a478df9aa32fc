# The three single tasks in one model, with the conversation's last turns for the reply.
extends: [cot_history.yaml, tuned_cascade.yaml]
