"""An instruction-tuned language model that answers chats in batches."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import load_pretrained, quiet_transformers

Chat = list[dict[str, str]]  # each message's role and content
Chooser = Callable[[Tensor, int], Tensor]  # logits [chats, pieces] and the step -> pieces [chats]


class ChatModel:
    def __init__(self, name: str, device: str) -> None:
        self.tokenizer = load_pretrained(AutoTokenizer, name, padding_side="left")
        if not self.tokenizer.chat_template:
            raise UserError(f"{name}: has no chat template; name an instruction-tuned model")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        dtype = torch.float32 if device == "cpu" else "auto"
        self.model = for_inference(load_pretrained(AutoModelForCausalLM, name, dtype=dtype).to(device))

    def answer(self, chats: Sequence[Chat], limit: int, choose: Chooser | None = None) -> list[tuple[str, bool]]:
        """Each answer, and whether it reached `limit` pieces without ending. Greedy, unless told how to choose."""
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        ).to(self.model.device)
        prompt = inputs["input_ids"].shape[1]

        def chosen_alone(pieces: Tensor, logits: Tensor) -> Tensor:
            if choose is None:
                return logits
            return torch.zeros_like(logits).scatter(1, choose(logits, pieces.shape[1] - prompt)[:, None], 1.0)

        with quiet_transformers():
            rows = self.model.generate(**inputs, do_sample=False, max_new_tokens=limit, logits_processor=[chosen_alone])
        ends = torch.tensor(self.model.generation_config.eos_token_id or self.tokenizer.eos_token_id)
        return [
            (self.tokenizer.decode(row, skip_special_tokens=True).strip(), not torch.isin(row, ends).any())
            for row in rows[:, prompt:].cpu()
        ]
