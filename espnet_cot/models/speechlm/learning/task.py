"""A mix of chains over a corpus, as a task for the training loop."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import nn

from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.learning.batches import Batch, Collator
from espnet_cot.models.speechlm.learning.objective import link_losses
from espnet_cot.models.speechlm.sequences.datasets import IndexedExamples
from espnet_cot.models.speechlm.sequences.render import Span
from espnet_cot.models.speechlm.settings import NoiseSettings, PhaseSettings
from espnet_cot.training.batching import Indexes, RankSlice, Schedule, located, pack


class ChainTask:
    losses = staticmethod(link_losses)

    def __init__(
        self, bundle: Bundle, train: list[IndexedExamples], dev: list[IndexedExamples], settings: PhaseSettings
    ) -> None:
        self._renderer, self._train, self._dev = bundle.renderer, train, dev
        backbone, sampled = bundle.model.backbone, bundle.model.sampled_streams
        self.blocks: Sequence[nn.Module] = list(backbone.base_model.layers)
        if settings.checkpoint_activations:
            backbone.activation_checkpointing_enable()
            backbone.disable_input_require_grads()  # the speech embedding sees to that
        self._collate_train = Collator(self._renderer, sampled, settings.loss, settings.noise)
        # Dev loss is the links' own: no noise, and no guide.
        self._collate_dev = Collator(
            self._renderer, sampled, settings.loss.model_copy(update={"guide": 0.0}), NoiseSettings()
        )
        lengths, weights = [part.lengths for part in train], [part.weight for part in train]
        self.schedule = Schedule(lengths, weights, settings.batch_rows, settings.seed)
        dev_lengths = np.concatenate([part.lengths for part in dev])
        self._dev_plan = pack(np.arange(len(dev_lengths)), dev_lengths, settings.batch_rows)

    def train_batch(self, examples: Indexes, rng: np.random.Generator, share: RankSlice) -> Batch:
        return self._collate_train(self._render(self._train, examples, rng), rng, share)

    def dev_batches(self, rank: RankSlice) -> Iterator[Batch]:
        for number, share in rank.deal(len(self._dev_plan)):
            rng = np.random.default_rng(number)  # the same voice prompts at every evaluation
            yield self._collate_dev(self._render(self._dev, self._dev_plan[number], rng), rng, share)

    def _render(self, parts: list[IndexedExamples], examples: Indexes, rng: np.random.Generator) -> list[list[Span]]:
        sequences = []
        for owner, number in located(examples, (len(part.lengths) for part in parts)):
            part = parts[owner]
            exchange = part.exchanges[number]
            fields = part.examples.fields(exchange, part.chain.all_fields, rng)
            fields |= part.examples.history(exchange, part.chain)
            sequences += [self._renderer.render(sequence, fields) for sequence in part.chain.sequences]
        return sequences
