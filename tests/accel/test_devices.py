from unittest.mock import Mock

import pytest
import torch

from espnet_cot.accel.devices import pick_device
from espnet_cot.console.errors import UserError

TOO_OLD = "The NVIDIA driver on your system is too old (found version {})."


@pytest.mark.parametrize(
    ("refusal", "cure"),
    [
        (RuntimeError(TOO_OLD.format(12080)), r"CUDA 13\.0, and the driver for 12\.8: install torch==[\d.]+\+cu126"),
        (RuntimeError(TOO_OLD.format(11040)), r"the driver for 11\.4: update the driver"),
        (AssertionError("Torch not compiled with CUDA enabled"), "use --ngpu 0"),
    ],
)
def test_without_a_gpu_the_cure_depends_on_the_driver(monkeypatch, refusal, cure):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", Mock(side_effect=refusal))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    with pytest.raises(UserError, match=cure):
        pick_device(1)
