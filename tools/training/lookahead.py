"""A second head for the stems model, which waits two hops before it masks a frame."""

import torch
from torch import Tensor, nn

from stream_asa.plugins.detector.layout import LOOKAHEAD_HOPS
from tools.training.network import PATCH_SIZE, WEIGHTS_FOLDER, WIDTH, Masks, Network

_HIDDEN = 128


def _later(x: Tensor, hops: int) -> Tensor:
    return torch.cat([x[hops:], x[-hops:]])


class LookaheadNetwork(Network):
    """The context is the stems model's own, and is not trained. The head starts as its head."""

    def __init__(self) -> None:
        super().__init__()
        self.context.requires_grad_(False)
        self.hindsight = nn.Sequential(
            nn.Linear(3 * PATCH_SIZE + 2 * WIDTH, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, WIDTH)
        )
        self.hindsight.get_parameter("2.weight").data *= 0.05
        self.start_from(torch.load(WEIGHTS_FOLDER / "stems.pt", "cpu")["network"])

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(self.state_dict() | weights)

    def hop(self, features: Tensor, patch: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        newest = _later(patch, LOOKAHEAD_HOPS), _later(context, LOOKAHEAD_HOPS)
        return self.late(*newest, _later(patch, 1), patch, context)

    def late(
        self,
        patch: Tensor,
        context: Tensor,
        between: Tensor,
        its_patch: Tensor,
        its_context: Tensor,
    ) -> Masks:
        """For the frame that is two hops older than `patch`."""
        since = self.hindsight(torch.cat([patch, between, its_patch, context, its_context], -1))
        return self.head.forward(its_patch, its_context + since)
