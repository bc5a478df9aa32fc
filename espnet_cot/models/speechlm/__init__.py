"""The decoder-only SpeechLM. Read in order: chain, vocabulary, render, model, heads, objective, decoder."""
