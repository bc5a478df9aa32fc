"""Where each service keeps its transcript in JSON. `json_paths` explains the paths, and `timed_json` reads them."""

from dataclasses import dataclass

from espnet_cot.corpora.formats import columns


@dataclass(frozen=True)
class Form:
    """The first form whose items have text and times is taken. An item gets its speaker and channel from above it."""

    items: str  # paths from the root, parted by `|`
    are_words: bool = False
    words: str = "words.*"  # from an item that is a segment
    text: str = f"punctuated word|{columns.TEXT}"
    start: str = f"{columns.ANY_START}|timestamp.0"
    end: str = f"{columns.ANY_END}|timestamp.1"
    duration: str = columns.DURATION
    speaker: str = f"{columns.SPEAKER}|speaker.name|speaker.id|role"
    channel: str = columns.CHANNEL
    unit: float = 1.0  # of times, in seconds
    marks: tuple[str, ...] = ()  # keys that the root must have, where the items alone do not tell the maker
    speaker_spans: str = ""  # from the root: who spoke when, for items that do not say
    loose_words: str = ""  # from the root: the words of segments that do not hold their own
    last_repeats: bool = False  # a diarised result ends with a segment that has every word again


ASSEMBLYAI = ("audio_url", "confidence")

FORMS = {
    "AssemblyAI": Form("utterances.*", unit=1e-3, marks=ASSEMBLYAI),
    "AssemblyAI, words alone": Form("words.*", are_words=True, unit=1e-3, marks=ASSEMBLYAI),
    "Amazon Transcribe": Form(
        "results.channel_labels.channels.*.items.*|results.items.*",
        are_words=True,
        text="alternatives.0.content",
        speaker_spans="results.speaker_labels.segments.*",
    ),
    "Deepgram": Form("results.utterances.*"),
    "Deepgram, words alone": Form("results.channels.#.alternatives.0.words.*", are_words=True),
    "Google": Form(
        "results.*",
        words="alternatives.0.words.*",
        text="alternatives.0.transcript|word",
        end="endTime|endOffset|resultEndTime|resultEndOffset",
        speaker="speakerLabel|speakerTag",
        channel="channelTag",
        last_repeats=True,
    ),
    "Azure, batch": Form(
        "recognizedPhrases.*",
        words="nBest.0.displayWords.*|nBest.0.words.*",
        text="nBest.0.display|displayText|word",
        start="offsetInTicks",
        duration="durationInTicks",
        unit=1e-7,
    ),
    "Azure, fast": Form("phrases.*"),
    "ElevenLabs, by channel": Form("transcripts.#.words.*", are_words=True),
    "Rev": Form(
        "monologues.*.elements.*",
        are_words=True,
        text="value",
        start="ts|timestamp",
        end="end_ts|end_timestamp",
        speaker="speaker_info.display_name|speaker_name|speaker",
    ),
    "Speechmatics": Form("results.*", are_words=True, text="alternatives.0.content", speaker="alternatives.0.speaker"),
    "whisper.cpp": Form("transcription.*", start="offsets.from", end="offsets.to", unit=1e-3),
    "Moshi": Form("alignments.*", are_words=True, text="0", start="1.0", end="1.1", speaker="2"),
    "Whisper, WhisperX, faster-whisper, OpenAI": Form("segments.*", loose_words="words.*"),
    "Segments": Form("*|utterances.*|speakers.*|chunks.*|sentences.*|turnLevelTranscription.*"),
    "ElevenLabs, and words": Form("words.*|word_segments.*", are_words=True),
}
