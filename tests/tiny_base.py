"""A base model of tiny parts with random weights, and examples for it."""

import numpy as np
import tokenizers
import torch
import transformers

from espnet_cot.models.speechlm.base import describe_base
from espnet_cot.models.speechlm.folder import Bundle
from espnet_cot.models.speechlm.sequences.datasets import BaseDataset
from espnet_cot.models.speechlm.settings import BaseSettings, ModelSettings
from espnet_cot.models.talker.latents import codec_points
from espnet_cot.models.talker.model import Talker
from espnet_cot.models.talker.settings import UNITS, Shape, StackShape, TalkerDescription
from espnet_cot.units.catalog import load_codec
from espnet_cot.units.tokenizer import identify
from tests.invented import WORDS
from tests.tiny_model import CHAINS, make_examples

CHAIN = CHAINS["cot_history"].for_base()
INSTRUCTION = "red paper"
TEMPLATE = (
    "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}<|close|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)


def save_chat_model(folder, config=transformers.LlamaConfig, **changes):
    torch.manual_seed(0)
    pieces = tokenizers.ByteLevelBPETokenizer()
    lines = [" ".join(WORDS), *WORDS, "system", "user", "assistant"]
    pieces.train_from_iterator(lines, 400, 1, show_progress=False, special_tokens=["<|open|>", "<|close|>"])
    text = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|close|>", chat_template=TEMPLATE
    )
    text.save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
    shape |= {"num_hidden_layers": 2, "initializer_range": 0.2, "bos_token_id": None, "eos_token_id": 1}
    model = transformers.AutoModelForCausalLM.from_config(config(vocab_size=len(text), **shape, **changes))
    model.generation_config.suppress_tokens = [0]  # as our decoder does with every control token but the end
    model.save_pretrained(folder)
    return str(folder)


def save_tiny_talker(folder, units=UNITS):
    torch.manual_seed(0)
    codec, stack = load_codec(units, "cpu"), StackShape(layers=1, width=8, hidden=8)
    shape = Shape(**dict.fromkeys(Shape.model_fields, stack))
    talker = Talker(TalkerDescription(shape=shape, speech_tokenizer=identify(codec, units), voices=["low", "high"]))
    talker.latents.fit(codec_points(torch.randint(2048, (1000, UNITS.streams)), codec.codebooks.vectors))
    talker.synthesizer.to_length[-1].bias.fill_(1)
    folder.mkdir(exist_ok=True)
    talker.save(folder)
    return str(folder)


def make_base(chat, talker):
    parts = BaseSettings(chat=chat, talker=talker, recogniser="openai/whisper-tiny", instruction=INSTRUCTION)
    return Bundle.assemble(*describe_base(ModelSettings(base=parts)), "cpu")


def make_base_examples(count, learn_voices=()):
    """Every other draft has a word too many, too few or wrong."""
    examples, rng = make_examples(count), np.random.default_rng(0)
    examples.units = {
        name: rng.integers(2048, size=(3 * len(own) + 6, UNITS.streams)).astype(np.uint16)
        for name, own in examples.units.items()
    }
    slips = [lambda w: w, lambda w: [*w, "music"], lambda w: w, lambda w: w[1:], lambda w: w, lambda w: ["rod", *w[1:]]]
    turns = (each.turn for each in examples.table.exchanges)
    examples.drafts = {turn.id: " ".join(slips[n % 6](turn.text.split())) for n, turn in enumerate(turns)}
    return BaseDataset(examples, learn_voices)


def given_fields(examples):
    rng = np.random.default_rng(0)
    return {e.id: examples.fields(e, CHAIN.inputs, rng) | examples.history(e, CHAIN) for e in examples.table.exchanges}
