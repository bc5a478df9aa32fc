"""The stages that rebuild the talker's weights."""
