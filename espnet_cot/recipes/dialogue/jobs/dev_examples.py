"""What a dialogue model makes of a few dev exchanges while it trains, for the run's board."""

from pathlib import Path

from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.datasets import IndexedExamples, prompt_rng
from espnet_cot.models.speechlm.settings import DecodeSettings, Sampling
from espnet_cot.training.boards import DevExample
from espnet_cot.training.monitor import evenly_chosen
from espnet_cot.units.catalog import load_tokenizer

# Short, for a model early in training never ends by itself.
DECODING = DecodeSettings(reply=Sampling(temperature=0), samples=1, max_text_pieces=48, max_speech_seconds=6)


def decode_dev_examples(bundle: Bundle, dev: IndexedExamples, centroids: Path, count: int) -> list[DevExample]:
    """`centroids` is the folder that holds them, if the speech tokenizer has any."""
    chain, dataset, units = dev.chain, dev.examples, bundle.description.speech_tokenizer.settings
    truths, given = {}, {}
    for exchange in evenly_chosen(dev.exchanges, count):
        truths[exchange.id] = fields = dataset.fields(exchange, chain.all_fields, prompt_rng(exchange))
        given[exchange.id] = {name: value for name, value in fields.items() if name not in chain.targets}
        given[exchange.id] |= dataset.history(exchange, chain)
    examples = []
    for name, decoded in bundle.decoder(DECODING).decode(chain, given).items():
        texts = {field: (str(truths[name][field]), text.raw) for field, text in decoded.texts.items()}
        if decoded.samples and units.has_codec:
            tokenizer = load_tokenizer(units, "cpu", centroids)  # so that it takes none of the GPU's memory
            examples.append(DevExample(texts, tokenizer.decode([decoded.samples[0].units])[0], tokenizer.sample_rate))
        else:
            examples.append(DevExample(texts))
    return examples
