import pytest
import torch

from espnet_cot.models.speechlm.decoding.sampling import choose
from espnet_cot.models.speechlm.settings import Sampling

SHARES = torch.tensor([0.1, 0.4, 0.0, 0.3, 0.2])


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        (Sampling(temperature=0.0), [0, 1, 0, 0, 0]),
        (Sampling(temperature=1.0, top_k=0), SHARES.tolist()),
        (Sampling(temperature=1.0, top_k=2), [0, 4 / 7, 0, 3 / 7, 0]),
        (Sampling(temperature=1.0, top_p=0.75), [0, 4 / 9, 0, 3 / 9, 2 / 9]),
        (Sampling(temperature=0.5), [1 / 30, 16 / 30, 0, 9 / 30, 4 / 30]),
    ],
)
def test_classes_come_in_their_shares(sampling, expected):
    draws = torch.arange(1000) / 1000
    counts = choose(SHARES.log().expand(1000, -1), sampling, draws).bincount(minlength=5)
    assert (counts / 1000).tolist() == pytest.approx(expected, abs=0.002)
    assert counts[2] == 0
