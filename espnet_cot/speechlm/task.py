"""A mix of chains over a corpus, as a task for the training loop."""

from collections.abc import Iterator

import numpy as np

from espnet_cot.data.manifests import Exchange
from espnet_cot.speechlm.batches import Batch, Collator
from espnet_cot.speechlm.examples import Indexed
from espnet_cot.speechlm.folder import Bundle
from espnet_cot.speechlm.objective import link_losses
from espnet_cot.speechlm.render import Span
from espnet_cot.speechlm.settings import NoiseSettings, PhaseSettings
from espnet_cot.training.batching import Indexes, Schedule, pack


class ChainTask:
    losses = staticmethod(link_losses)

    def __init__(self, bundle: Bundle, train: list[Indexed], dev: list[Indexed], settings: PhaseSettings) -> None:
        self._renderer, sampled = bundle.renderer, bundle.model.speech_head.sampled_streams
        self._train = [(part, exchange) for part in train for exchange in part.exchanges]
        self._dev = [(part, exchange) for part in dev for exchange in part.exchanges]
        self._collate_train = Collator(self._renderer, sampled, settings.loss, settings.noise)
        # Dev loss is the links' own: no noise, and no guide.
        self._collate_dev = Collator(
            self._renderer, sampled, settings.loss.model_copy(update={"guide": 0.0}), NoiseSettings()
        )
        lengths, weights = [part.lengths for part in train], [part.weight for part in train]
        self.schedule = Schedule(lengths, weights, settings.batch_rows, settings.seed)
        self._dev_plan = pack(
            np.arange(len(self._dev)), np.concatenate([part.lengths for part in dev]), settings.batch_rows
        )

    def train_batch(self, examples: Indexes, rng: np.random.Generator) -> Batch:
        return self._collate_train(self._render([self._train[index] for index in examples], rng), rng)

    def dev_batches(self) -> Iterator[Batch]:
        rng = np.random.default_rng(0)  # the same voice prompts at every evaluation
        for examples in self._dev_plan:
            yield self._collate_dev(self._render([self._dev[index] for index in examples], rng), rng)

    def _render(self, examples: list[tuple[Indexed, Exchange]], rng: np.random.Generator) -> list[list[Span]]:
        sequences = []
        for part, exchange in examples:
            fields = part.examples.fields(exchange, part.chain.fields, rng)
            sequences += [self._renderer.render(sequence, fields) for sequence in part.chain.sequences]
        return sequences
