"""Where each kind of system gets its replies: stage 9 asks for their texts, and stage 10 for their audio."""
