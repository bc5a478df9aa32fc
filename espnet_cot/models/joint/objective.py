"""The six tasks and the durations, in two passes: the first hears paired speech, which aligns it for the second."""

from collections.abc import Sequence
from dataclasses import dataclass

import jiwer
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from espnet_cot.models.joint.alignment import Aligned, best_path, fit, force
from espnet_cot.models.joint.alphabet import BLANK
from espnet_cot.models.joint.batches import Batch, Item
from espnet_cot.models.joint.folder import JointBundle
from espnet_cot.models.joint.masks import mask_characters
from espnet_cot.models.joint.network import JointNetwork, Row
from espnet_cot.models.joint.settings import WRITING, TaskName
from espnet_cot.training.tally import Tally


@dataclass(frozen=True)
class Objective:
    bundle: JointBundle
    aligner: JointBundle | None = None  # for a model that is not trained to transcribe

    def __call__(self, network: JointNetwork, batch: Batch) -> dict[str, Tally]:
        names = [*batch.settings.tasks, *["duration"] * batch.learns_durations]
        tallies = dict.fromkeys(names, Tally(*network.absent.new_zeros(4)))
        work: list[tuple[TaskName, Item, Row]] = []
        if paired := batch.paired:
            work += self._hear(network, batch, paired, tallies)
        work += [("s2s", item, Row(item.frames, item.mel * ~item.hidden)) for item in _serving(batch, "s2s")]
        if texts := _serving(batch, "t2t"):
            with torch.no_grad():
                durations = network.log_durations([item.symbols for item in texts], [None] * len(texts)).exp().cpu()
            for item, timing in zip(texts, durations.numpy(), strict=True):
                text = fit(item.symbols, timing[: len(item.symbols)], item.frames)
                work.append(("t2t", item, Row(item.frames, text=self._masked(text, item))))
        states = network([row for *_, row in work]) if work else torch.zeros(0)
        for task in dict.fromkeys(task for task, *_ in work):
            of_task = {number: item for number, (name, item, _) in enumerate(work) if name == task}
            if task in WRITING:
                tallies[task] = self._ctc(network, network.log_probs(states[[*of_task]]), [*of_task.values()])
            else:
                tallies[task] = _l1(network, states[[*of_task]], [*of_task.values()], task, batch.weight_of(task))
        return tallies

    def _hear(
        self, network: JointNetwork, batch: Batch, items: list[Item], tallies: dict[str, Tally]
    ) -> list[tuple[TaskName, Item, Row]]:
        """Tally STT and the durations, and give the rows of the other paired tasks."""
        if self.aligner:
            log_probs = self._by_aligner(self.aligner, items)
        else:
            log_probs = network.log_probs(network([Row(item.frames, item.heard) for item in items]))
            tallies["stt"] = self._ctc(network, log_probs, items)
        if len(tallies) == 1:
            return []
        heard = log_probs.detach().cpu().numpy()
        texts = force(heard, [item.frames for item in items], [item.symbols for item in items])
        voices = network.voices([item.prompt for item in items])
        if batch.learns_durations:
            tallies["duration"] = _durations(network, texts, voices, batch.settings.loss.duration)
        work: list[tuple[TaskName, Item, Row]] = []
        for item, text, voice, hearing in zip(items, texts, voices, heard, strict=True):
            if "tts" in item.tasks:
                work.append(("tts", item, Row(item.frames, None, text, voice)))
            if "st2s" in item.tasks:
                work.append(("st2s", item, Row(item.frames, item.mel * ~item.hidden, text, voice)))
            if "st2t" in item.tasks:
                given = best_path(hearing[: item.frames])[0] if item.own_text else text
                work.append(("st2t", item, Row(item.frames, item.heard, self._masked(given, item))))
        return work

    @torch.no_grad()
    def _by_aligner(self, aligner: JointBundle, items: list[Item]) -> Tensor:
        rows = [Row(item.frames, aligner.normalised(self.bundle.restored(item.mel))) for item in items]
        return aligner.model.log_probs(aligner.model(rows))

    def _masked(self, text: Aligned, item: Item) -> Aligned:
        return mask_characters(
            text, item.draws[: len(text.symbols) // 2] < item.masked_share, self.bundle.alphabet.mask
        )

    def _ctc(self, network: JointNetwork, log_probs: Tensor, items: list[Item]) -> Tally:
        """Accuracy is 1 - WER, and is left out in training, where it would cost time."""
        targets, frames = [item.symbols[1::2] for item in items], [item.frames for item in items]
        sizes = torch.tensor(frames), torch.tensor([len(target) for target in targets])
        loss = functional.ctc_loss(log_probs.transpose(0, 1), network.padded(targets), *sizes, BLANK, "sum")
        right = words = 0
        if not network.training:
            paths = (best_path(scores[:size])[0] for scores, size in zip(log_probs.cpu().numpy(), frames, strict=True))
            truths = [self.bundle.alphabet.decode(item.symbols) for item in items]
            counts = jiwer.process_words(truths, [self.bundle.alphabet.decode(path.symbols) for path in paths])
            right, words = counts.hits - counts.insertions, counts.hits + counts.substitutions + counts.deletions
        return Tally(loss, *loss.new_tensor([sum(frames), right, words]))


def _serving(batch: Batch, task: TaskName) -> list[Item]:
    return [item for item in batch.items if task in item.tasks]


def _l1(network: JointNetwork, states: Tensor, items: list[Item], task: TaskName, weight: float) -> Tally:
    """Over the cells that the network was not shown, scaled to stand for the whole row."""
    predicted, cells = network.mel(states), []
    for item in items:
        hidden = np.ones_like(item.mel) if task == "tts" else item.hidden.astype(np.float32)
        cells.append(hidden * np.float32(weight * item.frames / max(hidden.sum(), 1)))
    targets, weights = (network.padded(arrays, predicted.shape[1]) for arrays in ([i.mel for i in items], cells))
    loss = ((predicted - targets).abs() * weights).sum()
    return Tally(loss, *loss.new_tensor([weight * sum(item.frames for item in items), 0, 0]))


def _durations(network: JointNetwork, texts: list[Aligned], voices: Sequence[Tensor | None], weight: float) -> Tally:
    """Poisson deviance, whose optimum is the mean count. A loss on logs would shorten speech, as blanks vary so."""
    predicted = network.log_durations([text.symbols for text in texts], voices)
    counts, sizes = network.padded([text.counts for text in texts]).float(), [len(text.counts) for text in texts]
    deviance = predicted.exp() - counts * (1 + predicted) + torch.xlogy(counts, counts)
    loss = weight * (deviance * network.real(sizes)).sum()
    return Tally(loss, *loss.new_tensor([weight * sum(sizes), 0, 0]))
