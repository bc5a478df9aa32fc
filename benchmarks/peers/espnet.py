"""ESPnet 202611's SpeechLM as shipped, on stored units.

Its loss is Liger's Triton kernel. Where that is missing a stand-in runs, which skips the rows that have no target.
"""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear

from benchmarks.peers import stock, workload
from benchmarks.peers.workload import BACKBONE, DEVICE, STREAMS, Exchange, Measured, StepClock, seconds_for
from espnet_cot.accel.devices import mixed_precision

SAMPLE_RATE = round(STREAMS * workload.FRAME_RATE)  # a "waveform" is the codes themselves, end to end
SAMPLED = {"temperature": 0.8, "topk": 30, "min_step": 10**6}


def _loss(states: Tensor, head: Tensor, wanted: Tensor, _: None, weights: Tensor, ignored: int, *__: object) -> Any:
    scored = wanted != ignored
    logits, wanted = linear(states[scored], head).float(), wanted[scored]
    hits = logits.detach().amax(dim=1) == logits.detach().gather(1, wanted[:, None])[:, 0]
    return cross_entropy(logits, wanted, weights, reduction="sum"), logits.new_zeros(()), hits.float().mean()


def _job_module() -> Any:
    """With empty modules for the two imports that it makes and may not have."""
    stand_ins = {"torchaudio": [""], "liger_kernel": ["", ".ops", ".ops.fused_linear_cross_entropy"]}
    for package in [package for package in stand_ins if not find_spec(package)]:
        for name in (package + part for part in stand_ins[package]):
            sys.modules[name] = module_from_spec(ModuleSpec(name, None))
            sys.modules[name].LigerFusedLinearCrossEntropyFunction = SimpleNamespace(apply=_loss)
    from espnet2.speechlm.model.speechlm import speechlm_job

    class StoredUnits(speechlm_job._multimodal_ios["discrete_audio"]):
        def _init_codec(self, *_: object) -> None:
            self.codec_model, self.codec_sample_rate = None, SAMPLE_RATE
            self.codec_frame_shift, self.codec_frame_per_second = STREAMS, workload.FRAME_RATE
            self.codec_n_streams, self.codec_vocab_size = STREAMS, [workload.CODES] * STREAMS

        def _codec_encode_batch(self, samples: Tensor, _: Tensor) -> Tensor:
            return (samples.reshape(len(samples), -1, STREAMS) * workload.CODES).long()

        def _codec_decode_batch(self, codes: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
            return codes, lengths

    speechlm_job._multimodal_ios["discrete_audio"] = StoredUnits
    return speechlm_job


class SpeechLM:
    def __init__(self, *, training: bool, precision: str = "float32") -> None:
        audio = "discrete_audio"
        backbone = {"attn_implementation": "sdpa", "dtype": torch.float32}
        conf = {
            "job_type": "speechlm",
            "model": {"model_choice": "parallel", "model_hf_tag": BACKBONE, "model_conf": backbone},
            "multimodal_io": {
                "text": {"tokenizer_name": BACKBONE},
                audio: {"codec_choice": "stored", "delay_interleave": True},
            },
            "preprocessor": {"loss_region": "assistant", "audio_input": audio, "audio_output": audio},
            "data_loading": {"batchfy_method": "bucket", "batch_size": -1},
        }
        job = _job_module().SpeechLMJobTemplate(conf, is_train=False)  # a training job insists on FlashAttention
        self.model, job.is_train = job.build_model().train(training), training
        self.model.prepare_inference()
        self.model.to(DEVICE, getattr(torch, precision))  # as its inference.py does
        self._collate = job.build_preprocessor().collate_fn

    def batch_of(self, exchanges: list[Exchange]) -> dict[str, Any]:
        def dialogue(exchange: Exchange) -> list[tuple[str, str, Any]]:
            heard, spoken = (
                (units.reshape(1, -1).astype(np.float32) / workload.CODES, SAMPLE_RATE)
                for units in (exchange.user_speech, exchange.reply_speech)
            )
            texts = [("assistant", "text", text) for text in (exchange.transcript, exchange.reply)]
            return [("user", "audio", heard), *texts, ("assistant", "audio", spoken)]

        batch = self._collate([(("dialogue", "stored", each.name), {"dialogue": dialogue(each)}) for each in exchanges])
        return {key: value.to(DEVICE) if isinstance(value, Tensor) else value for key, value in batch.items()}

    @torch.inference_mode()
    def answer(self, exchange: Exchange, samples: int = 1) -> list[Tensor]:
        """It takes one prompt at a time, and one limit for both texts: their mean. Gives each sample's codes."""
        conf = {
            "enforce_modality": ["text", "text", "audio"],
            "text": SAMPLED | {"max_step": sum(exchange.pieces) // 2},
            "audio": SAMPLED | {"max_step": len(exchange.reply_speech) + STREAMS - 1, "num_hypo": samples},
        }
        messages, _ = self.model.inference(conf, **self.batch_of([exchange]))
        return [content[0][0] for _, modality, content in messages if modality == "audio"]


def decode(exchanges: list[Exchange], precision: str = "float32") -> Measured:
    peer = SpeechLM(training=False, precision=precision)
    peer.answer(*workload.WARM_UP)
    return Measured(seconds_for(lambda: list(map(peer.answer, exchanges))) / len(exchanges))


def best_of_10(exchanges: list[Exchange]) -> Measured:
    peer, mimi, whisper = SpeechLM(training=False), stock.Mimi(), stock.Whisper(workload.SELECTING_WHISPER)

    def run(exchange: Exchange, samples: int) -> None:
        for codes in peer.answer(exchange, samples):
            whisper.hear(mimi.speak(codes), max_new_tokens=exchange.pieces[1])  # on babble it might loop

    run(*workload.WARM_UP, 2)
    return Measured(seconds_for(lambda: [run(exchange, 10) for exchange in exchanges]) / len(exchanges))


def train(exchanges: list[Exchange]) -> Measured:
    peer, clock = SpeechLM(training=True), StepClock()
    optimizer = torch.optim.AdamW(peer.model.parameters(), fused=True)
    for batch in workload.grouped_by_length(exchanges):
        clock.tick(batch)
        peer.model.reset_loss_stats()
        with mixed_precision(DEVICE, "auto"):
            loss = peer.model(**peer.batch_of(batch))
        (loss / sum(exchange.targets for exchange in batch)).backward()
        torch.nn.utils.clip_grad_norm_(peer.model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return Measured(clock.rate())
