"""Streams to device outputs: ramped gains, then the safety limit."""

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.mixing import limit, mix_ramped

RAMP_S = 0.02
_LIMITER_RELEASE_S = 0.1


class Mixer:
    def __init__(self, gains: Floats, rate_hz: int, wait_samples: int) -> None:
        """Fades in when the first sound arrives, since a stream may start in mid-wave."""
        self._ramp_samples = round(RAMP_S * rate_hz)
        self._old, self._new = np.zeros_like(gains), gains
        self._done_samples = -wait_samples

    def aim(self, gains: Floats, wait_samples: int = 0) -> None:
        """Ramps to (outputs, streams), unless that is the very array that it is heading for."""
        if gains is not self._new:
            reached = max(self._done_samples, 0) / self._ramp_samples
            self._old = self._old * (1 - reached) + self._new * reached
            self._new, self._done_samples = gains, min(self._done_samples, -wait_samples)

    def process(self, streams: Floats) -> Floats:
        """Takes (streams, n), returns (n, outputs)."""
        out = np.empty((streams.shape[1], len(self._new)), np.float32)
        mix_ramped(streams, self._old, self._new, self._done_samples, self._ramp_samples, out)
        self._done_samples = min(self._done_samples + len(out), self._ramp_samples)
        return out


class Limiter:
    def __init__(self, outputs: int, rate_hz: int) -> None:
        self._gains = np.ones(outputs, np.float32)
        self._release_per_sample = 1 / (_LIMITER_RELEASE_S * rate_hz)

    def process(self, out: Floats) -> Floats:
        """In place, on (n, outputs)."""
        limit(out, self._gains, self._release_per_sample)
        return out
