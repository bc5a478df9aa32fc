"""A test set's own audio, a file per turn and per reply: to compare with, to listen to, and to give other systems."""

import logging
from pathlib import Path
from urllib.parse import quote

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.errors import UserError
from espnet_cot.files.stamps import AUDIO
from espnet_cot.speechlm.examples import Examples, prompt_rng
from espnet_cot.stages import products
from espnet_cot.stages.recipe import Recipe

log = logging.getLogger(__name__)


def file_stem(exchange: str) -> str:
    return quote(exchange, safe="+")


def corpus_clips(recipe: Recipe, set_name: str) -> dict[str, dict[str, Path]]:
    """By exchange: its `turn`, its `reply`, and the turn that its `voice` prompt is cut from.

    Empty where the corpus's audio is out of reach, for all else in stages 11 and 12 can do without it.
    """
    data = recipe.path(products.data(set_name))
    work = recipe.work(products.clips(set_name), None, products.data(set_name), products.units(set_name))
    exchanges = read_exchanges(data)
    names = {e.id: {side: Path(AUDIO, side, f"{file_stem(e.id)}.wav") for side in ("turn", "reply")} for e in exchanges}
    if not work.done:
        from espnet_cot.data.audio import write_wav
        from espnet_cot.data.recordings import read_recordings, read_turn

        recordings = read_recordings(data)
        try:
            with work.building() as folder:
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
    examples = Examples(TurnTable.of(exchanges), {}, 0)
    by_turn = {turn.id: names[e.id][side] for e in exchanges for side, turn in (("turn", e.turn), ("reply", e.reply))}
    for exchange in exchanges:
        voice = examples.voice_turn(exchange.reply, prompt_rng(exchange)) or exchange.reply
        names[exchange.id]["voice"] = by_turn[voice.id]
    return {name: {side: work.folder / file for side, file in own.items()} for name, own in names.items()}
