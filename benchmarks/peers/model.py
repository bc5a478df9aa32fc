"""Our SpeechLM, in the shapes of ESPnet's."""

import torch

from benchmarks.peers import workload
from benchmarks.peers.workload import BACKBONE
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.chain import Chain, Link
from espnet_cot.models.speechlm.sequences.text import BackboneTokenizer
from espnet_cot.models.speechlm.settings import HeadSettings, ModelSettings
from espnet_cot.units.settings import TokenizerIdentity
from espnet_cot.units.tokenizer import Codebooks

# As in ESPnet's dialogues, no text is given twice and there is no voice prompt.
CHAIN = Chain(
    links=[
        Link(task="asr", given=["user_speech"], target="transcript"),
        Link(task="reply", target="reply"),
        Link(task="tts", target="reply_speech"),
    ]
)


def make_bundle() -> Bundle:
    """The table head has the shapes of ESPnet's: a vector for each code, and every stream sampled, with delays."""
    torch.manual_seed(0)
    identity = TokenizerIdentity(
        settings=workload.UNITS, codebooks="none", frame_rate=workload.FRAME_RATE, codebook_size=workload.CODES
    )
    codebooks = Codebooks.of_one_quantizer(list(torch.zeros(workload.STREAMS, workload.CODES, 1)))
    settings = ModelSettings(backbone=BACKBONE, head=HeadSettings(kind="table"))
    bundle = Bundle.create(settings, BackboneTokenizer(BACKBONE), identity, codebooks, CHAIN)
    bundle.prepare_for_chain(CHAIN, [CHAIN], voice_frames=0)
    return bundle
