"""A test set's own audio, a file per turn and per reply: to compare with, to listen to, and to give other systems."""

import logging
from pathlib import Path

from espnet_cot.console.errors import UserError
from espnet_cot.data.audio import write_wav
from espnet_cot.data.manifests import read_exchanges
from espnet_cot.data.recordings import read_recordings, read_turn
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset, prompt_rng
from espnet_cot.pipeline.stamps import AUDIO
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.turn_audio import file_stem
from espnet_cot.recipes.dialogue.recipe import Recipe

log = logging.getLogger(__name__)


def corpus_clips(recipe: Recipe, set_name: str) -> dict[str, dict[str, Path]]:
    """By exchange: its `turn`, its `reply`, and the turn that its `voice` prompt is cut from.

    Empty where the corpus's audio is out of reach, for all else in stages 11 and 12 can do without it.
    """
    data = recipe.path(artifacts.data(set_name))
    plan = recipe.plan(artifacts.clips(set_name), None, artifacts.data(set_name), artifacts.units(set_name))
    exchanges = read_exchanges(data)
    names = {e.id: {side: Path(AUDIO, side, f"{file_stem(e.id)}.wav") for side in ("turn", "reply")} for e in exchanges}
    if not plan.done:
        recordings = read_recordings(data)
        try:
            with plan.building() as folder:
                for exchange in exchanges:
                    for side, turn in {"turn": exchange.turn, "reply": exchange.reply}.items():
                        recording = recordings[turn.recording]
                        write_wav(
                            folder / names[exchange.id][side],
                            read_turn(recording, turn, recording.rate),
                            recording.rate,
                        )
        except UserError as error:
            log.warning("Warning: going on without the corpus's own audio: %s", error)
            return {}
    examples = ChainDataset(TurnTable.of(exchanges), {}, 0)
    by_turn = {turn.id: names[e.id][side] for e in exchanges for side, turn in (("turn", e.turn), ("reply", e.reply))}
    for exchange in exchanges:
        voice = examples.voice_turn(exchange.reply, prompt_rng(exchange)) or exchange.reply
        names[exchange.id]["voice"] = by_turn[voice.id]
    return {name: {side: plan.folder / file for side, file in files.items()} for name, files in names.items()}
