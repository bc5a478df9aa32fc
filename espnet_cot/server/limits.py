"""What the server refuses, and how it says so. docs/serving.md states each limit."""

from espnet_cot.console.errors import UserError

MOST_BYTES = 32_000_000  # of a request's body
MOST_REQUESTS = 64  # at once, from the first byte of a body to the last of its answer
MOST_MESSAGES = 1000
MOST_PARTS = 8  # of one message, and of the user's last turn
MOST_CHARACTERS = 4096  # of a text to speak, as at OpenAI
MOST_MESSAGE_CHARACTERS = 32_000
MOST_PIECES = 1024  # of a typed turn, and of the system messages
STALL_SECONDS = 60  # for a client to send its body, or to take a piece of the answer


class Refusal(UserError):
    """With an HTTP status. Any other `UserError` is a 400."""

    def __init__(self, message: str, status: int = 400, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param


class TooLong(Refusal):
    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message, 413, "too_long", param)
