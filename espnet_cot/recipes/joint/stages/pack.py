"""Stage 13: each joint model, fit to share."""

from pathlib import Path

from espnet_cot.files.records import Record
from espnet_cot.models.inference_settings import JointInferenceSettings
from espnet_cot.models.joint.description import JointDescription
from espnet_cot.recipes.common.results.pack_files import Card, taken_along, voice_flag, write_packs
from espnet_cot.recipes.joint.recipe import JointRecipe
from espnet_cot.reporting.layout import JOINT


def run(recipe: JointRecipe) -> None:
    write_packs(recipe, JOINT, _finish)


def usage(description: JointDescription, command: str, model: str, voice: str = "") -> list[str]:
    verbs = {
        "stt": f"transcribe --model {model} your.wav",
        "tts": f'speak --model {model} --text "..." --out a.wav{voice}',
    }
    return [f"{command} {verb}" for task, verb in verbs.items() if task in description.tasks]


def _finish(folder: Path, _: Record) -> Card:
    description = JointDescription.read(folder)
    JointInferenceSettings.read(folder).renamed(lambda name, role: taken_along(name, folder, role)).write(folder)
    lines = usage(description, "    espnet-cot", "THIS_MODEL", voice_flag(folder, prompted=description.prompted))
    pipeline = "automatic-speech-recognition" if "stt" in description.tasks else "text-to-speech"
    about = f"A non-autoregressive speech model, trained with espnet-cot on the tasks {', '.join(description.tasks)}."
    return Card({"pipeline_tag": pipeline, "tags": ["non-autoregressive"]}, "\n".join([about, "", *lines]))
