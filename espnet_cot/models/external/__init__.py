"""Others' pretrained models: Whisper, a CTC recogniser, a chat model, and Piper's voices."""
