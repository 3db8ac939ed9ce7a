"""The streams' colours: Okabe and Ito's, which the colour-blind can tell apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

RANGE_DB = 50
_COLOURS = ("#E69F00", "#009E73", "#CC79A7", "#F0E442", "#D55E00", "#FFFFFF")
_REMAINDER = "#56B4E9"


def colours(streams: int) -> list[str]:
    """The last stream, which is what the others leave, is always blue."""
    return [_COLOURS[i % len(_COLOURS)] for i in range(streams - 1)] + [_REMAINDER]


def painted(power: NDArray[Any], tints: NDArray[Any], level_db: NDArray[Any]) -> NDArray[Any]:
    """From (columns, streams, channels) to (columns, channels, RGB), at full tint from 0 dB."""
    brightness = (1 + level_db / RANGE_DB).clip(0, 1) ** 1.3
    shares = power / power.sum(axis=1, keepdims=True)
    return np.asarray(shares.swapaxes(1, 2) @ tints * brightness[..., None])
