"""OpenAI's requests. A field that would change the answer, and that we cannot honour, is refused and never ignored."""

from typing import Annotated, Any, Literal, Self

from pydantic import Base64Bytes, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from espnet_cot.server.limits import MOST_CHARACTERS, MOST_MESSAGE_CHARACTERS, MOST_MESSAGES, MOST_PARTS, Refusal

# Each with the values that ask for nothing.
UNSUPPORTED: dict[str, list[Any]] = {
    "n": [1],
    "stop": [[], ""],
    "tools": [[]],
    "functions": [[]],
    "logprobs": [False],
    "logit_bias": [{}],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "response_format": [{"type": "text"}],
    "speed": [1],
    "stream_format": ["audio"],
}

MessageText = Annotated[str, Field(max_length=MOST_MESSAGE_CHARACTERS)]
Voice = Annotated[str, BeforeValidator(lambda voice: voice.get("id") if isinstance(voice, dict) else voice)]
AudioFormat = Literal["wav", "mp3", "flac", "opus", "aac", "pcm", "pcm16"]


class Body(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, values: Any) -> Any:
        """Clients send null for what they leave out."""
        if not isinstance(values, dict):
            raise ValueError("must be a JSON object")
        for name in UNSUPPORTED.keys() & values.keys() - cls.model_fields.keys():
            if values[name] not in (None, *UNSUPPORTED[name]):
                raise Refusal(f"{name}: is not supported by this server; leave it out", 400, "unsupported", name)
        return {name: value for name, value in values.items() if value is not None}


class InputAudio(Body):
    data: Base64Bytes


class Part(Body):
    type: Literal["text", "input_audio"]
    text: MessageText | None = None
    input_audio: InputAudio | None = None

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        if getattr(self, self.type) is None:
            raise ValueError(f"a part of type {self.type} needs the field {self.type}")
        return self


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class EarlierAudio(Body):
    id: MessageText


class Message(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[Part], Field(max_length=MOST_PARTS), BeforeValidator(_as_parts)] = []
    audio: EarlierAudio | None = None


class AudioOptions(Body):
    voice: Voice = "default"
    format: AudioFormat = "wav"


class StreamOptions(Body):
    include_usage: bool = False


class SamplingOptions(Body):
    """What is left out stays as the model has it."""

    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Annotated[int, Field(ge=0)] | None = None


class ChatRequest(SamplingOptions):
    messages: list[Message] = Field(min_length=1, max_length=MOST_MESSAGES)
    modalities: list[Literal["text", "audio"]] = []
    audio: AudioOptions | None = None
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    seed: int | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    # The rest are ours, as is top_k.
    given: dict[str, MessageText] = {}
    speech: SamplingOptions = SamplingOptions()
    details: bool = False

    @property
    def wanted_audio(self) -> AudioOptions | None:
        if "audio" in self.modalities or (self.audio and not self.modalities):
            return self.audio or AudioOptions(format="pcm16" if self.stream else "wav")
        return None


class SpeechRequest(Body):
    input: str = Field(max_length=MOST_CHARACTERS)
    voice: Voice = "default"
    response_format: AudioFormat = "mp3"


class TranscriptionRequest(Body):
    response_format: Literal["json", "text", "verbose_json"] = "json"
    language: str = "unknown"
    stream: bool = False
