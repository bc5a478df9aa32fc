# The reply link alone, after the conversation's last turns.
extends: text.yaml
history: {turns: 8, max_pieces: 256}
