# The three single tasks in one model. Each link sees only the text before it, and never the user's audio.
extends: cot.yaml
cascade: true
