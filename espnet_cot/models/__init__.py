"""The dialogue model, the joint model, and the pretrained ones that they use."""
