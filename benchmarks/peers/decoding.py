"""Our decoding and selection, with the default settings but for CUDA graphs on a GPU."""

from typing import Any

from benchmarks.peers import workload
from benchmarks.peers.model import CHAIN, make_bundle
from benchmarks.peers.workload import DEVICE, Exchange, Measured, seconds_for
from espnet_cot.models.inference_settings import SelectSettings
from espnet_cot.models.speechlm.decoding.decoder import Decoded, Decoder
from espnet_cot.models.speechlm.settings import CleanupSettings, DecodeSettings
from espnet_cot.scoring.selection import Selector
from espnet_cot.scoring.selectors import load_selector
from espnet_cot.units.transformers_codecs import Mimi


class ToldLengths(Decoder):
    def __init__(self, **changes: Any) -> None:
        bundle = make_bundle()
        bundle.model.to(DEVICE).end_head.register_forward_hook(lambda _, __, logits: logits - 1e4)
        settings = DecodeSettings(cleanup=CleanupSettings(enabled=False), cuda_graphs=True, **changes)
        super().__init__(bundle.for_decoding(settings.precision).model, bundle.renderer, workload.FRAME_RATE, settings)
        self.answer(workload.WARM_UP)

    def limits(self, names: list[str], target: str) -> list[int]:
        wanted = [getattr(self._exchanges[name], target) for name in names]
        return [len(each.split() if isinstance(each, str) else each) for each in wanted]

    def answer(self, exchanges: list[Exchange]) -> list[Decoded]:
        self._exchanges = {exchange.name: exchange for exchange in exchanges}
        return list(self.decode(CHAIN, {each.name: {"user_speech": each.user_speech} for each in exchanges}).values())


def decode(exchanges: list[Exchange], **changes: Any) -> Measured:
    decoder = ToldLengths(samples=1, **changes)
    return Measured(seconds_for(lambda: decoder.answer(exchanges)) / len(exchanges))


def best_of_10(exchanges: list[Exchange], **changes: Any) -> Measured:
    """No sample of an untrained model is flawless, so all ten are heard."""
    decoder = ToldLengths(samples=10, **changes)
    selector = Selector(Mimi(workload.UNITS, DEVICE), lambda: load_selector(SelectSettings().model, DEVICE))

    def run(exchanges: list[Exchange]) -> None:
        samples = [[sample.units for sample in each.samples] for each in decoder.answer(exchanges)]
        selector.select(samples, [exchange.reply for exchange in exchanges])

    run(workload.WARM_UP)
    return Measured(seconds_for(lambda: run(exchanges)) / len(exchanges))
