"""From written English to what is said: words, then phonemes."""
