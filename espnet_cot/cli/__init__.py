"""The `espnet-cot` command."""
