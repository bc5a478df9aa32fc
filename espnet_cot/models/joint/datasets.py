"""What the joint model trains on: paired utterances, speech alone and text alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from espnet_cot.models.joint.alignment import Floats

PROMPT_FRAMES = 300  # of log-mel


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    voice: str = ""
    frames: int = 0  # of log-mel; none for text alone
    text: str = ""  # none for speech alone


@dataclass(frozen=True)
class JointDataset:
    mels: Mapping[str, Floats]
    paired: Sequence[Example]
    speech: Sequence[Example] = ()
    text: Sequence[Example] = ()

    @cached_property
    def by_voice(self) -> dict[str, list[Example]]:
        groups = defaultdict(list)
        for example in self.paired:
            groups[example.voice].append(example)
        return groups

    def prompt_source(self, example: Example, rng: np.random.Generator) -> Example | None:
        """Another utterance of its speaker, never itself."""
        same_voice = self.by_voice[example.voice]
        if len(same_voice) < 2:
            return None
        drawn = same_voice[rng.integers(len(same_voice) - 1)]
        return same_voice[-1] if drawn.id == example.id else drawn

    def prompt(self, example: Example, rng: np.random.Generator) -> Floats | None:
        if (source := self.prompt_source(example, rng)) is None:
            return None
        start = rng.integers(max(source.frames - PROMPT_FRAMES, 0) + 1)
        return self.mels[source.id][start : start + PROMPT_FRAMES]

    def typical_voice(self) -> Floats | None:
        """The longest utterance of the speaker with the most speech."""
        most = max(self.by_voice.values(), key=lambda spoken: (len(spoken) > 1, sum(each.frames for each in spoken)))
        return self.mels[max(most, key=lambda each: each.frames).id] if len(most) > 1 else None

    def statistics(self) -> tuple[Floats, Floats]:
        """Each bin's mean and standard deviation, over a thousand utterances or so."""
        frames = np.concatenate([self.mels[each.id] for each in self.paired[:: len(self.paired) // 1000 + 1]])
        return frames.mean(axis=0, dtype=float).astype(np.float32), np.maximum(frames.std(axis=0), 0.05)

    def expected_frames(self, texts: Sequence[Example]) -> Floats:
        """By a line through the paired utterances' lengths, in characters and words."""

        def sizes(examples: Sequence[Example]) -> Floats:
            return np.array([(len(each.text), each.text.count(" "), 1) for each in examples], np.float32).reshape(-1, 3)

        frames = np.array([each.frames for each in self.paired], np.float32)
        return np.minimum(sizes(texts) @ np.linalg.lstsq(sizes(self.paired), frames)[0], frames.max())
