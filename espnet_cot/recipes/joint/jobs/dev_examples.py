"""What a joint model makes of a few dev utterances while it trains, for the run's board."""

import numpy as np

from espnet_cot.models.joint import refinement
from espnet_cot.models.joint.datasets import JointDataset
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.training.boards import DevExample
from espnet_cot.training.monitor import evenly_chosen

ITERATIONS = 16  # of Griffin-Lim, which needs no model


def decode_dev_examples(bundle: JointBundle, dev: JointDataset, count: int) -> list[DevExample]:
    """Each utterance transcribed, and its text spoken, in one pass."""
    tasks, log_mel, examples = bundle.description.tasks, LogMel(bundle.description.mel), []
    for utterance in evenly_chosen(dev.paired, count):
        texts, audio = {}, None
        if "stt" in tasks:
            [[heard]] = refinement.transcribe(bundle, [dev.mels[utterance.id]], thresholds=())
            texts["transcript"] = utterance.text, heard
        if "tts" in tasks:
            prompt = dev.prompt(utterance, np.random.default_rng(0)) if bundle.description.prompted else None
            [[mel]] = refinement.speak(bundle, [utterance.text], [prompt], unmasked=(), length_scale=1)
            audio = log_mel.invert(mel, ITERATIONS)
        examples.append(DevExample(texts, audio, log_mel.settings.rate))
    return examples
