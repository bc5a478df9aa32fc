"""The recogniser that picks among speech samples: a CTC model of transformers, or a joint model."""

from espnet_cot.console.errors import UserError
from espnet_cot.files.pretrained import fetch_model
from espnet_cot.models.external.ctc import CtcRecogniser
from espnet_cot.models.folder import is_joint
from espnet_cot.models.inference_settings import JointInferenceSettings
from espnet_cot.models.joint.runner import Runner
from espnet_cot.scoring.selection import Recogniser


def load_selector(name: str, device: str) -> Recogniser:
    if not is_joint(folder := fetch_model(name)):
        return CtcRecogniser(str(folder), device)

    runner = Runner(folder, JointInferenceSettings.read(folder).decode, device)
    if not runner.passes["stt"]:
        raise UserError(f"{name}: cannot select, for it was not trained to transcribe")
    return runner
