"""Restoring case and punctuation with an instruction-tuned language model, without ever changing a word."""

import difflib
import re
from collections.abc import Sequence

from espnet_cot.models.external.chat import ChatModel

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
        self._chat = ChatModel(name, device)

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
        longest = max(len(self._chat.tokenizer.encode(text)) for text in texts)
        answers = self._chat.answer(chats, 2 * longest + 4)
        return [with_form_of(text, answer) for text, (answer, _) in zip(texts, answers, strict=True)]
