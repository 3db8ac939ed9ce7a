"""The detector's models, and what each is trained with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tools.training.front_end import FrontEnd
from tools.training.lookahead import LookaheadNetwork
from tools.training.loss import Loss
from tools.training.network import Network
from tools.training.scenes import SceneMixer
from tools.training.talkers.loss import TalkerLoss
from tools.training.talkers.network import TalkerNetwork
from tools.training.talkers.scenes import TalkerMixer


@dataclass(frozen=True)
class Model:
    network: type[Network]
    mixer: type[SceneMixer]
    loss: Callable[[Any, FrontEnd], Loss | TalkerLoss]
    cpu_hops: int
    """A CPU learns more from short, varied scenes."""
    settings: tuple[str, ...] = ()
    """That make the detector use it."""


def _stems_loss(_: Network, front_end: FrontEnd) -> Loss:
    return Loss(front_end)


MODELS = {
    "stems": Model(Network, SceneMixer, _stems_loss, 384),
    "talkers": Model(TalkerNetwork, TalkerMixer, TalkerLoss, 512, ("detector.model=talkers",)),
    "lookahead": Model(
        LookaheadNetwork, SceneMixer, _stems_loss, 384, ("detector.lookahead=true",)
    ),
}
