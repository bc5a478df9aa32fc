# The chain of thought, after the conversation's last turns as text.
extends: cot.yaml
history: {turns: 8, max_pieces: 256}
