"""General requests with the starting model's own answers. Mixed into post-training, they keep what it could do."""

from collections.abc import Mapping, Sequence

import numpy as np

from espnet_cot.data.manifests import Exchange, Utterance
from espnet_cot.data.turn_table import TurnTable
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.datasets import ChainDataset
from espnet_cot.models.speechlm.sequences.fields import DRAFT, REPLY, TRANSCRIPT, USER_SPEECH, Field
from espnet_cot.models.speechlm.sequences.render import Fields, Value
from espnet_cot.units.store import Units

KNOWN_FIELDS = {USER_SPEECH, DRAFT, TRANSCRIPT, REPLY}


def rehearsed_links(chain: Chain) -> Chain | None:
    """The chain as far as its reply, if a request and its answer can fill that."""
    if REPLY not in chain.targets:
        return None
    shortened = chain.with_links(chain.links[: chain.targets.index(REPLY) + 1], examples="exchanges", history=None)
    return shortened if {*shortened.all_fields} <= KNOWN_FIELDS else None


class Rehearsal(ChainDataset):
    """Each borrows the speech of a turn of the corpus. Without any, speech itself would come to mean the corpus."""

    def __init__(self, answers: Sequence[tuple[str, str]], corpus: ChainDataset) -> None:
        def turn(name: str, text: str) -> Utterance:
            return Utterance(name, name, "", 0, "", 0, 0, text)

        pairs = [Exchange(str(n), turn(f"{n}?", asked), turn(f"{n}!", said)) for n, (asked, said) in enumerate(answers)]
        super().__init__(TurnTable.of(pairs), {}, 0)
        self._corpus = corpus

    def fields(self, exchange: Exchange, wanted: Mapping[str, Field], rng: np.random.Generator) -> dict[str, Value]:
        lenders = self._corpus.table.exchanges
        speech: Units = self._corpus.units[lenders[int(rng.integers(len(lenders)))].turn.id]
        request = exchange.turn.text
        known: Fields = {USER_SPEECH: speech, DRAFT: request, TRANSCRIPT: request, REPLY: exchange.reply.text}
        return {name: known[name] for name in wanted}
