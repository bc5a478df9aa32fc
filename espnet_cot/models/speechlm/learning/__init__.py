"""Batches and their losses, as a task for the trainer."""
