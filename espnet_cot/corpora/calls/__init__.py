"""The parts of the `calls` reader: which files make a call, and who says what in it."""
