"""After post-training the base model: a link that dev data shows no gain for goes back to how it started."""

from collections.abc import Mapping

from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.fields import TRANSCRIPT, modality_of

Figures = Mapping[str, float]  # of one evaluation

# The names of the weights that each kind of link alone depends on. The others lean on the decoder's states, so
# where those go back, so do the paths that read them.
CORRECTING = ("doubt",)
SPEECH = ("talker.", "to_talker")
DECODER = ("backbone.", "gates", "from_manner", "marker_embedding.", "speech_embedding.", "to_talker", *CORRECTING)


def links_not_improved(chain: Chain, start: Figures, kept: Figures) -> dict[str, tuple[str, ...]]:
    """By task, the prefixes of the weights to restore."""
    found: dict[str, tuple[str, ...]] = {}
    for link in (link for link in chain.links if f"{link.task}/loss" in start):
        if link.target == TRANSCRIPT:  # its loss falls as soon as it learns how often drafts are wrong
            key = f"{link.task}/accuracy"
            found |= {} if kept[key] > start[key] else {link.task: CORRECTING}
        elif kept[f"{link.task}/loss"] >= start[f"{link.task}/loss"]:
            found[link.task] = SPEECH if modality_of(link.target) == "speech" else DECODER
    return found
