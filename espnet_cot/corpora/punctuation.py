"""Restoring case and punctuation with an instruction-tuned language model, without ever changing a word."""

import difflib
import re
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from espnet_cot.errors import UserError
from espnet_cot.pretrained import load_pretrained

REQUEST = "Add capital letters and punctuation to this transcript. Keep every word.\n{}"
EXAMPLES = {
    "yes i lived in ohio for um six years did you": "Yes, I lived in Ohio for, um, six years. Did you?",
    "well that's that's what mary said on friday": "Well, that's, that's what Mary said on Friday.",
}
MARKS = ".,?!;:"


def with_form_of(text: str, model_text: str) -> str:
    """`text`'s own words, each with the case and the closing mark that the model gave it, if the model kept it."""
    words, forms = text.split(), [re.sub(r'^["(]+|[")]+$', "", word) for word in model_text.split()]
    ours, theirs = ([word.rstrip(MARKS).lower() for word in each] for each in (words, forms))
    matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
    for start, form_start, size in matcher.get_matching_blocks():
        for index, form in enumerate(forms[form_start : form_start + size], start):
            if form.lower().startswith(words[index].lower()):  # "f." keeps its point
                words[index] = form
    return " ".join(words)


class Restorer:
    def __init__(self, name: str, device: str) -> None:
        self._tokenizer = load_pretrained(AutoTokenizer, name, padding_side="left")
        if not self._tokenizer.chat_template:
            raise UserError(f"{name}: has no chat template; restoring punctuation needs an instruction-tuned model")
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._model = load_pretrained(
            AutoModelForCausalLM, name, dtype=torch.float32 if device == "cpu" else "auto"
        ).to(device)

    def restore(self, texts: Sequence[str]) -> list[str]:
        shown = [
            message
            for plain, restored in EXAMPLES.items()
            for message in (
                {"role": "user", "content": REQUEST.format(plain)},
                {"role": "assistant", "content": restored},
            )
        ]
        chats = [[*shown, {"role": "user", "content": REQUEST.format(text)}] for text in texts]
        inputs = self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        )
        longest = max(len(self._tokenizer.encode(text)) for text in texts)
        pieces = self._model.generate(**inputs.to(self._model.device), do_sample=False, max_new_tokens=2 * longest + 4)
        answers = self._tokenizer.batch_decode(pieces[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [with_form_of(text, answer) for text, answer in zip(texts, answers, strict=True)]
