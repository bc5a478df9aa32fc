"""The one exception that users are meant to read."""


class UserError(Exception):
    """A fault in the user's input or set-up. The message names the file, the cause and the fix."""
