"""A gammatonegram of each stream's audio, for the picture and the page."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.erb import CHANNELS, channel_weights
from stream_asa.dsp.framing import Framing


class StreamColumns:
    def __init__(self, framing: Framing, streams: int, hop_samples: int) -> None:
        weights = channel_weights(framing)
        self._weights = weights[:, : np.flatnonzero(weights.any(axis=0))[-1] + 1].T.astype("f4")
        self._weights[:2] = 0  # all that a DC offset reaches
        window = np.hanning(framing.window_samples)
        self._window, self._hop = (window / window.sum()).astype(np.float32), hop_samples
        self._waiting = np.zeros((streams, len(window) // 2), np.float32)

    def add(self, streams: Floats) -> Floats:
        """Takes (streams, n). Returns the new power: (columns, streams, channels)."""
        audio = self._waiting = np.concatenate([self._waiting, streams], axis=1)
        if audio.shape[1] < len(self._window):
            return np.zeros((0, len(audio), CHANNELS), np.float32)
        frames = sliding_window_view(audio, len(self._window), axis=1)[:, :: self._hop]
        self._waiting = audio[:, frames.shape[1] * self._hop :]
        spectra = np.fft.rfft(frames.swapaxes(0, 1) * self._window)[..., : len(self._weights)]
        return np.asarray((abs(spectra) @ self._weights) ** 2, np.float32)
