"""Speech tokenizers and the store of their units."""
