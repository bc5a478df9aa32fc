"""Models that turn speech into text: a CTC model, and Whisper."""
