"""A layer is one source's gammatonegram with its labels. Training adds layers up to scenes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from stream_asa.dsp.arrays import Doubles, Floats, Ints
from stream_asa.dsp.columns import OFFSET_BINS, column_window
from stream_asa.dsp.framing import HOPS_PER_COLUMN
from stream_asa.dsp.gammatone import channel_weights
from tools.training.front_end import FRAMING, HOP, WINDOW

COLUMN_SAMPLES = HOPS_PER_COLUMN * HOP
SILENT, UNSURE = -1, -2

_WINDOW = column_window(FRAMING)
_WEIGHTS = channel_weights(FRAMING).T.astype(np.float32)


@dataclass
class Layer:
    """Each array has a row for each column."""

    power: Floats
    kind: Ints
    """An element kind, `SILENT` or `UNSURE`."""
    hz: Doubles
    age: Ints
    """Columns since the element's onset."""

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.power, self.kind, self.hz, self.age

    @cached_property
    def onsets(self) -> Ints:
        return np.flatnonzero((self.age == 0) & (self.kind > SILENT))


def column_power(audio: Floats) -> Floats:
    """What `dsp.columns` makes of the audio."""
    whole = audio[: len(audio) // COLUMN_SAMPLES * COLUMN_SAMPLES]
    frames = sliding_window_view(np.pad(whole, (WINDOW - COLUMN_SAMPLES, 0)), WINDOW)
    magnitudes = abs(fft.rfft(frames[::COLUMN_SAMPLES] * _WINDOW))
    return np.asarray((magnitudes[:, OFFSET_BINS:] @ _WEIGHTS[OFFSET_BINS:]) ** 2)


def joined(layers: list[Layer]) -> Layer:
    fields = zip(*(layer.arrays() for layer in layers), strict=True)
    return Layer(*(np.concatenate(parts) for parts in fields))
