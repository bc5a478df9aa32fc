"""The template talker1, which rebuilds the talker's weights."""
