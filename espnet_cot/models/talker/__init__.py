"""The talker: a small network that turns English text into the units of Mimi."""
