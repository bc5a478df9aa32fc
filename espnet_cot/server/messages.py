"""A chat's messages as a chain takes them: an instruction, earlier turns, and the user's last turn."""

import base64
from dataclasses import dataclass

from espnet_cot.models.speechlm.sequences.history import MARKERS
from espnet_cot.server.audio import Upload
from espnet_cot.server.limits import MOST_MESSAGE_CHARACTERS, MOST_PARTS, Refusal, TooLong
from espnet_cot.server.schema import Message

USER, AGENT = MARKERS
ID_PREFIX = "audio_"


@dataclass(frozen=True)
class Saying:
    role: str
    content: str | Upload
    after: str | bytes  # what was said before it: its text, or its audio's digest


@dataclass(frozen=True)
class Dialogue:
    instruction: str
    earlier: list[Saying]
    last: list[Saying]  # all that the user has said since the last reply


def read_messages(messages: list[Message]) -> Dialogue:
    instructions, sayings = [], list[Saying]()
    for number, message in enumerate(messages):
        for content in _contents(message, f"messages[{number}]"):
            if message.role in ("system", "developer"):
                instructions.append(str(content))
                continue
            before = sayings[-1].content if sayings else ""
            role = USER if message.role == "user" else AGENT
            sayings.append(Saying(role, content, before if isinstance(before, str) else before.digest))
    replied = max((number + 1 for number, saying in enumerate(sayings) if saying.role == AGENT), default=0)
    if not (last := sayings[replied:]):
        raise Refusal("messages: must end with the user's turn, as text or audio", param="messages")
    if len(last) > MOST_PARTS:
        raise TooLong(f"messages: the user's last turn has over {MOST_PARTS} parts, which is the limit", "messages")
    if len(instruction := "\n".join(instructions)) > MOST_MESSAGE_CHARACTERS:
        raise TooLong(f"messages: the system messages have over {MOST_MESSAGE_CHARACTERS:,} characters", "messages")
    return Dialogue(instruction, sayings[:replied], last)


def audio_id(transcript: str) -> str:
    """A client names an earlier reply by its audio's id. That holds the words, so the server need keep nothing."""
    return ID_PREFIX + base64.urlsafe_b64encode(transcript.encode()).decode().rstrip("=")


def _contents(message: Message, place: str) -> list[str | Upload]:
    contents: list[str | Upload] = []
    for part in message.content:
        if part.input_audio and part.type == "input_audio":
            if message.role != "user":
                raise Refusal(f"{place}: only the user's messages can hold audio", param=place)
            contents.append(Upload(f"{place}.input_audio", part.input_audio.data))
        elif part.text and part.text.strip():
            contents.append(part.text.strip())
    return contents if contents or not message.audio else [_transcript_in(message.audio.id, place)]


def _transcript_in(name: str, place: str) -> str:
    try:
        transcript = base64.urlsafe_b64decode(name.removeprefix(ID_PREFIX) + "==").decode()
        if audio_id(transcript) == name:
            return transcript
    except ValueError:
        pass
    raise Refusal(f"{place}.audio.id: is not from this server; send the reply's text as content", param=place)
