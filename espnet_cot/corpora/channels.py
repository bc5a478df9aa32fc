"""Who spoke on which channel: what a transcript says of it is checked against the audio."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from espnet_cot.data.audio import SILENCE
from espnet_cot.data.levels import Meter
from espnet_cot.data.manifests import Utterance
from espnet_cot.files.records import Record

MOST_SIDES = 8  # a conversation with more has a file per turn


def heard_channels(levels: np.ndarray, stated: Sequence[int | None]) -> list[int]:
    """Each speaker's channel, from the `levels` during their words: [speakers, channels]

    A stated channel stands unless the audio is clearly against it, for one side of a line may be much the louder.
    """
    if levels.any() and np.allclose(levels, levels[:, :1], rtol=0.01):  # copies of one channel
        return [0] * len(stated)
    channels = []
    for heard, channel in zip(levels, stated, strict=True):
        if channel in range(len(heard)):
            is_listening = heard[channel] < levels[:, channel].max() / 2
            if heard.max() > max(SILENCE, heard[channel] * (2 if is_listening else 10)):
                channel = None
        channels.append(int(heard.argmax()) if channel is None else channel)
    return channels


def is_turned_round(meter: Meter, utterances: Sequence[Utterance]) -> bool:
    """Whether each of two channels holds what the utterances put on the other."""
    spans = [[(each.start, each.end) for each in utterances if each.channel == channel] for channel in (0, 1)]
    return meter.shape.channels == 2 and heard_channels(meter.levels(spans), [0, 1]) == [1, 0]


def silent_sides(meter_of: Callable[[str], Meter | None], conversation: Sequence[Utterance]) -> list[Record]:
    """Warnings for the sides whose channel is silent during their words, or much louder during the other side's."""
    sides: dict[tuple[str, int], list[Utterance]] = defaultdict(list)
    for utterance in conversation:
        sides[utterance.recording, utterance.channel].append(utterance)
    warnings = []
    for (name, channel), side in sides.items():
        if (meter := meter_of(name)) is None:
            continue
        rivals = sides.values() if len(sides) <= MOST_SIDES else ()
        others = [each for other in rivals if other is not side for each in other]
        shifts = [each.clock_shift - side[0].clock_shift for each in others]
        listened = [(each.start + shift, each.end + shift) for each, shift in zip(others, shifts, strict=True)]
        speaking, listening = meter.levels([[(each.start, each.end) for each in side], listened])[:, channel]
        if speaking < max(SILENCE, listening / 2):
            detail = f"the words of {side[0].speaker} fall in the silence of channel {channel} of {name}"
            warnings.append({"where": side[0].conversation, "reason": "wrong times or audio?", "detail": detail})
    return warnings
