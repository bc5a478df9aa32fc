"""Reading and writing files: atomically, by content, and from the Hugging Face Hub."""
