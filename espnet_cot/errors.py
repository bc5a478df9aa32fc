"""The one exception that users are meant to read."""


class UserError(Exception):
    """A fault in the user's input or set-up. The message names the file, the cause and the fix."""


def one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = " ".join(str(error).splitlines())
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text[:500]}"
