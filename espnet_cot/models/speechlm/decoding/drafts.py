"""Where in its draft a link has got to, in training and in decoding alike."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class Pointer:
    """For each sequence, the piece of its draft that comes next. After a correction, edit distance finds the place.

    Its state changes in place, as `Generation` asks.
    """

    def __init__(
        self, drafts: list[list[int]], end: int, device: torch.device, copied: list[int] | None = None
    ) -> None:
        """`copied` is how much of each draft has been written already."""
        pieces = [torch.tensor([*draft, end]) for draft in drafts]
        self._drafts = pad_sequence(pieces, batch_first=True, padding_value=-1).to(device)
        self._places = torch.arange(self._drafts.shape[1], device=device)
        # The edit distance from what has been written to each prefix of the draft.
        self._costs = (self._places - torch.tensor(copied or [0] * len(drafts), device=device)[:, None]).abs()

    @property
    def expected(self) -> Tensor:
        ranks = self._costs * len(self._places) - self._places  # of places that are as good, the furthest
        place = ranks.masked_fill(self._drafts < 0, torch.iinfo(ranks.dtype).max).argmin(dim=1, keepdim=True)
        return self._drafts.gather(1, place)[:, 0]

    def advance(self, pieces: Tensor) -> None:
        costs = self._costs + 1
        costs[:, 1:] = costs[:, 1:].minimum(self._costs[:, :-1] + (self._drafts[:, :-1] != pieces[:, None]))
        self._costs.copy_((costs - self._places).cummin(dim=1).values + self._places)


def expected_pieces(draft: list[int], written: list[int], end: int) -> list[int]:
    """What the pointer gives before each piece that is written, and before the end."""
    if written == draft:
        return [*draft, end]
    pointer, expected = Pointer([draft], end, torch.device("cpu")), []
    for piece in (*written, end):
        expected.append(int(pointer.expected))
        pointer.advance(torch.tensor([piece]))
    return expected
