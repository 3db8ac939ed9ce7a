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
        self._hops = 0

    def extend_to(self, samples: int) -> None:
        """Make room for this much input. The engine shows no frames of a leading silence."""
        self._hops = max(self._hops, samples // self._framing.hop_samples)
        while self._hops > _MAX_COLUMNS * self._hops_per_column:
            pooled = self._sums[0::2] + self._sums[1::2]
            self._sums = np.concatenate([pooled, np.zeros_like(pooled)])
            self._hops_per_column *= 2

    def add(self, frame: Frame) -> None:
        """Takes the frames of every channel."""
        self.extend_to(frame.end_sample)
        bins, hop = len(self._weights), frame.end_sample // self._framing.hop_samples - 1
        magnitudes = abs(frame.masks[:, :bins] * frame.spectrum[:bins]) @ self._weights
        self._sums[hop // self._hops_per_column] += magnitudes**2

    @property
    def column_s(self) -> float:
        return self._hops_per_column * self._framing.hop_samples / self._framing.rate_hz

    def power(self) -> Floats:
        """(columns, streams, gammatone channels)."""
        columns = max(self._hops // self._hops_per_column, 1)
        return (self._sums[:columns] / (self._hops_per_column * self._channels)).astype(np.float32)
