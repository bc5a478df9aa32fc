"""A SpeechLM with all that it needs to run, and its self-contained folder."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers.initialization import no_init_weights

from espnet_cot.accel.deferred import deferred
from espnet_cot.accel.devices import uses_bfloat16
from espnet_cot.accel.speedups import for_inference
from espnet_cot.console.errors import UserError
from espnet_cot.files.digests import file_digest
from espnet_cot.models.bundle import BaseBundle
from espnet_cot.models.folder import reading_weights
from espnet_cot.models.speechlm.decoding.decoder import Decoder
from espnet_cot.models.speechlm.description import TEXT_TOKENIZER, Description
from espnet_cot.models.speechlm.heads.catalog import HEADS
from espnet_cot.models.speechlm.network.backbone import (
    Backbone,
    pretrained_backbone,
    scratch_backbone,
    untrained_backbone,
)
from espnet_cot.models.speechlm.network.chat_model import ChatLM
from espnet_cot.models.speechlm.network.model import SpeechLM
from espnet_cot.models.speechlm.sequences.chain import Chain
from espnet_cot.models.speechlm.sequences.render import Renderer
from espnet_cot.models.speechlm.sequences.text import PIECES_FILE, TextTokenizer, load_text_tokenizer
from espnet_cot.models.speechlm.settings import DecodeSettings, ModelSettings
from espnet_cot.models.talker.settings import BUNDLED_TALKER
from espnet_cot.units.catalog import load_identified
from espnet_cot.units.settings import CENTROIDS, TokenizerIdentity
from espnet_cot.units.store import Units
from espnet_cot.units.tokenizer import Codebooks


def new_model(backbone: Backbone, description: Description) -> SpeechLM:
    return deferred(HEADS[description.head.kind].model)(backbone, description)


def empty_model(description: Description) -> SpeechLM:
    """Its weights are yet to be loaded."""
    with no_init_weights():
        backbone = untrained_backbone(description.backbone)
    backbone.tie_weights()
    return new_model(backbone, description)


def _codebooks(description: Description, device: str, folder: Path) -> Codebooks:
    return load_identified(description.speech_tokenizer, device, folder).codebooks


def _pieces_digest(folder: Path) -> str | None:
    return file_digest(path) if (path := folder / TEXT_TOKENIZER / PIECES_FILE).is_file() else None


@dataclass
class Bundle(BaseBundle[Description, SpeechLM]):
    voice_tensor = "units"

    text: TextTokenizer

    @property
    def renderer(self) -> Renderer:
        return self.description.renderer(self.text)

    def for_decoding(self, precision: str = "float32") -> "Bundle":
        """In place: see `for_inference`."""
        if uses_bfloat16(self.model.device.type, precision):
            for weight in self.model.backbone.parameters():  # and not its buffers, the rotary frequencies
                weight.data = weight.data.bfloat16()
        for_inference(self.model.backbone, stepwise=True)
        return self

    def decoder(self, settings: DecodeSettings) -> Decoder:
        return Decoder(self.model, self.renderer, self.description.speech_tokenizer.frame_rate, settings)

    @classmethod
    def create(
        cls,
        settings: ModelSettings,
        text: TextTokenizer,
        identity: TokenizerIdentity,
        codebooks: Codebooks,
        chain: Chain,
    ) -> "Bundle":
        backbone = (
            pretrained_backbone(settings.backbone)
            if settings.backbone
            else scratch_backbone(settings.scratch, text.size)
        )
        description = Description(
            backbone=json.loads(backbone.config.to_json_string()),
            head=settings.head,
            text_size=text.size,
            speech_tokenizer=identity,
            codec_dim=codebooks.vectors.shape[2],
            quantizers=list(codebooks.quantizers),
            chain=chain,
        )
        model = new_model(backbone, description)
        model.start_from(codebooks)
        return cls(description, model, text)

    @classmethod
    def assemble(cls, description: Description, text: TextTokenizer, device: str) -> "Bundle":
        """The base model, from its parts' own weights."""
        sources = description.parts.sources if description.parts else None
        assert sources is not None
        codebooks = _codebooks(description, device, Path())
        with torch.random.fork_rng([]):
            torch.manual_seed(0)  # it is one model, whoever assembles it
            model = ChatLM(pretrained_backbone(sources.chat), description)
            model.start_from(codebooks)
        with reading_weights(talker := Path(sources.talker or BUNDLED_TALKER)):
            model.talker.load_weights(talker)
        model.codec_vectors = codebooks.vectors
        return cls(description.with_parts(sources=None), model.to(device).eval(), text)

    def add_voice(self, name: str, speech: Units) -> None:
        """For the talker to learn, from more speech like this."""
        assert isinstance(self.model, ChatLM)
        with torch.no_grad():
            self.model.talker.add_voice(name, self.model.latents_of(speech))
        self.description = self.description.with_parts(talker=self.model.talker.description)

    def prepare_for_chain(self, chain: Chain, mix: list[Chain], voice_frames: int) -> None:
        """Get ready to be trained for `chain` on a mix of chains, whose new tasks take spare markers."""
        self.model.vocabulary = self.model.vocabulary.with_tasks(marker for each in mix for marker in each.markers)
        changes = {"chain": chain, "tasks": list(self.model.vocabulary.tasks), "voice_frames": voice_frames}
        self.description = self.description.model_copy(update=changes)

    def save(self, folder: Path, centroids: Path = Path()) -> None:
        """`centroids` is the folder that holds them, if its speech tokenizer has any."""
        if self.description.speech_tokenizer.settings.ssl:
            shutil.copyfile(centroids / CENTROIDS, folder / CENTROIDS)
        (folder / TEXT_TOKENIZER).mkdir()
        self.text.save(folder / TEXT_TOKENIZER)
        self.description = self.description.model_copy(update={"text_digest": _pieces_digest(folder)})
        super().save(folder)

    @classmethod
    def load(cls, folder: Path, device: str) -> "Bundle":
        description = Description.read(folder)
        if description.parts and description.parts.sources:
            return cls.assemble(description, load_text_tokenizer(folder / TEXT_TOKENIZER), device)
        text = load_text_tokenizer(folder / TEXT_TOKENIZER)
        if text.size != description.text_size or description.text_digest not in (None, _pieces_digest(folder)):
            raise UserError(f"{folder / TEXT_TOKENIZER}: is not the text tokenizer that this model was trained with")
        model = empty_model(description)
        if isinstance(model, ChatLM):
            model.codec_vectors = _codebooks(description, device, folder).vectors
        return cls(description, model, text)._with_weights(folder, device)
