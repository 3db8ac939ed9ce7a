"""Collects a gammatonegram of each stream, in constant memory, for the picture."""

import numpy as np

from stream_asa.dsp import gammatone
from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame

_MAX_COLUMNS = 2048


class Summary:
    """When the columns run out, neighbours are pooled and each column covers twice the time."""

    def __init__(self, framing: Framing, streams: tuple[str, ...], channels: int) -> None:
        self.streams = streams
        self._framing, self._channels = framing, channels
        weights = gammatone.channel_weights(framing)
        self._weights = weights[:, : weights.any(axis=0).sum()].T.astype(np.float32)
        self._sums = np.zeros((_MAX_COLUMNS, len(streams), gammatone.CHANNELS))
        self._hops_per_column = 1
        self._hops = [0] * channels

    def add(self, channel: int, frame: Frame) -> None:
        if self._hops[channel] == _MAX_COLUMNS * self._hops_per_column:
            pooled = self._sums[0::2] + self._sums[1::2]
            self._sums = np.concatenate([pooled, np.zeros_like(pooled)])
            self._hops_per_column *= 2
        bins = len(self._weights)
        magnitudes = abs(frame.masks[:, :bins] * frame.spectrum[:bins]) @ self._weights
        self._sums[self._hops[channel] // self._hops_per_column] += magnitudes**2
        self._hops[channel] += 1

    @property
    def column_s(self) -> float:
        return self._hops_per_column * self._framing.hop_samples / self._framing.rate_hz

    def power(self) -> Floats:
        """(columns, streams, gammatone channels)."""
        columns = max(self._hops[0] // self._hops_per_column, 1)
        return (self._sums[:columns] / (self._hops_per_column * self._channels)).astype(np.float32)
