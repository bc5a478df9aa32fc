"""From rows to logits: embeddings, the backbone, its attention, and the speech heads."""
