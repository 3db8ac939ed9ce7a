"""Silences a section's streams while its plugin fails. Anything else could leak a muted sound."""

import numpy as np

from stream_asa.dsp.arrays import Floats

_FADE_S = 0.005


class Gate:
    def __init__(self, rate_hz: int, hold_samples: int) -> None:
        """It stays shut for `hold_samples`, until what went wrong has left the section."""
        self._fade_samples, self._hold_samples = round(_FADE_S * rate_hz), hold_samples
        self._open_for = self._fade_samples
        self._last: Floats = np.zeros(1, np.float32)

    def process(self, streams: Floats, is_sound: bool) -> None:
        """In place. The last sound sample dies away, and later the sound fades back in."""
        length = streams.shape[-1]
        if not length:
            return
        if not is_sound:
            self._open_for = -self._hold_samples - length
        if self._open_for < self._fade_samples:
            steps = np.arange(1, length + 1, dtype=np.float32)
            streams *= ((self._open_for + steps) / self._fade_samples).clip(0, 1)
            if self._open_for < 0:
                dying = np.where(abs(self._last) > 1e-9, self._last, 0)
                streams += dying * np.exp(-5 * steps / self._fade_samples)
            self._open_for += length
        self._last = streams[..., -1:].copy()
