"""The recogniser that picks among speech samples: a CTC model of transformers, or a joint model."""

from espnet_cot.errors import UserError
from espnet_cot.inference_settings import JointInferenceSettings
from espnet_cot.model_folder import is_joint
from espnet_cot.pretrained import fetch_model
from espnet_cot.scoring.selection import Recogniser


def load_selector(name: str, device: str) -> Recogniser:
    if not is_joint(folder := fetch_model(name)):
        from espnet_cot.recognisers.ctc import CtcRecogniser

        return CtcRecogniser(str(folder), device)
    from espnet_cot.joint.runner import Runner

    runner = Runner(folder, JointInferenceSettings.read(folder).decode, device)
    if not runner.passes["stt"]:
        raise UserError(f"{name}: cannot select, for it was not trained to transcribe")
    return runner
