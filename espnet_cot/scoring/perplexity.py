"""How likely a causal language model finds each text."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from espnet_cot.accel.speedups import for_inference
from espnet_cot.files.pretrained import load_pretrained, load_whole
from espnet_cot.scoring.kinds import Ratio

IGNORED = -100


class TextLikelihood:
    def __init__(self, name: str, device: str) -> None:
        self._model = for_inference(load_whole(AutoModelForCausalLM, name, dtype=torch.float32).to(device))
        self._tokenizer, self._device = load_pretrained(AutoTokenizer, name), device

    def __call__(self, texts: Sequence[str]) -> list[Ratio]:
        """Each text's negative log likelihood and its number of pieces. An empty text is the end token alone."""
        end, window = self._tokenizer.eos_token_id, self._model.config.max_position_embeddings - 1
        start = end if self._tokenizer.bos_token_id is None else self._tokenizer.bos_token_id
        encoded = [
            self._tokenizer.encode(t, add_special_tokens=False, split_special_tokens=True) or [end] for t in texts
        ]
        owners, rows = zip(
            *(
                (owner, torch.tensor([start, *pieces[first : first + window]]))
                for owner, pieces in enumerate(encoded)
                for first in range(0, len(pieces), window)
            ),
            strict=True,
        )
        padded = pad_sequence(list(rows), batch_first=True, padding_value=IGNORED).to(self._device)
        with torch.inference_mode():
            logits = self._model(padded[:, :-1].clamp(min=0)).logits  # padding is last, so nothing attends to it
            losses = cross_entropy(logits.flatten(0, 1), padded[:, 1:].flatten(), reduction="none")
        sums = torch.zeros(len(texts)).index_add(0, torch.tensor(owners), losses.view(len(rows), -1).sum(dim=1).cpu())
        return list(zip(sums.tolist(), map(len, encoded), strict=True))
