"""transformers and openai-whisper, used as their documentation shows."""

import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.peers import workload
from benchmarks.peers.workload import DEVICE, Exchange, Measured, Replies, StepClock
from espnet_cot.compute import uses_bfloat16
from espnet_cot.data.audio import Samples, resample
from espnet_cot.units.store import Units


class Mimi:
    """A clip at a time: on a CPU, a padded batch is slower."""

    def __init__(self) -> None:
        self._model = transformers.MimiModel.from_pretrained(workload.MIMI).to(DEVICE)

    @torch.inference_mode()
    def encode(self, clips: list[Samples]) -> list[Units]:
        waves = (torch.from_numpy(clip).to(DEVICE)[None, None] for clip in clips)
        encoded = (self._model.encode(wave, num_quantizers=workload.STREAMS) for wave in waves)
        return [each.audio_codes[0].T.cpu().numpy() for each in encoded]

    @torch.inference_mode()
    def speak(self, codes: Tensor) -> Samples:
        wave = self._model.decode(codes.T[None]).audio_values.flatten().cpu().numpy()
        return resample(wave, workload.MIMI_RATE, workload.WHISPER_RATE)


class Whisper:
    def __init__(self, name: str) -> None:
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(name).to(DEVICE)
        self._processor = transformers.AutoProcessor.from_pretrained(name)

    @torch.inference_mode()
    def hear(self, clip: Samples, **options: Any) -> str:
        inputs = self._processor(audio=clip, sampling_rate=workload.WHISPER_RATE, return_tensors="pt").to(DEVICE)
        pieces = self._model.generate(**inputs, language="en", task="transcribe", **options)
        return self._processor.decode(pieces[0], skip_special_tokens=True).strip()


def tokenize(folder: Path) -> Measured:
    return workload.encoding(Mimi().encode, folder)


def score(replies: Replies) -> Measured:
    judge = Whisper(workload.JUDGE)
    return workload.scoring(lambda clips: list(map(judge.hear, clips)), replies)


def score_with_openai_whisper(replies: Replies) -> Measured:
    import whisper

    from tests.pretrained import save_openai_whisper

    with tempfile.TemporaryDirectory() as folder:  # the very weights that the others have
        model = whisper.load_model(save_openai_whisper(Path(folder) / "judge.pt", workload.JUDGE), DEVICE)
    options = {"language": "en", "temperature": 0.0, "fp16": False, "without_timestamps": True}
    return workload.scoring(lambda clips: [model.transcribe(c, **options)["text"].strip() for c in clips], replies)


def train(exchanges: list[Exchange]) -> Measured:
    """The Trainer on padded batches of the stock backbone. It has our embeddings, and our loss on the targets alone."""
    from benchmarks.peers.ours import TimedTask, make_bundle

    bundle = make_bundle()
    task, model = TimedTask(bundle, exchanges), bundle.model
    model.backbone.set_attn_implementation("sdpa")

    def padded_forward(rows: Tensor, packed: Any, _dropout: float) -> Tensor:
        padded = pad_sequence(rows[0].split(packed.lengths), batch_first=True)  # at the end, so it needs no mask
        states = model.backbone.base_model(inputs_embeds=model.embed(padded), use_cache=False).last_hidden_state
        return torch.cat([own[:length] for own, length in zip(states, packed.lengths, strict=True)])[None]

    class Objective(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, chosen: list[int]) -> dict[str, Tensor]:
            task.clock.tick(own := [grouped[index] for index in chosen])
            batch = task.batch_of(own)
            return {"loss": sum(tally.loss for tally in task.losses(model, batch).values()) / batch.weight}

    model.forward = padded_forward
    grouped = [exchange for batch in workload.grouped_by_length(exchanges) for exchange in batch]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            max_steps=StepClock.STEPS,
            per_device_train_batch_size=workload.TRAIN_BATCH,
            train_sampling_strategy="sequential",
            optim="adamw_torch_fused",
            bf16=uses_bfloat16(DEVICE, "auto"),
            use_cpu=DEVICE == "cpu",
            remove_unused_columns=False,
            save_strategy="no",
            disable_tqdm=True,
        )
        transformers.Trainer(Objective(), arguments, lambda chosen: {"chosen": chosen}, range(len(grouped))).train()
    return Measured(task.clock.rate())
