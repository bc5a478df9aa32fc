"""The template cot1."""
