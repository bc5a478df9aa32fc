"""The training loop, with its batching, optimizers and checkpoints."""
