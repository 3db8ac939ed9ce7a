"""Kernels for the mixer and its meters."""

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.jit import kernel

CEILING = 0.99


@kernel
def mix_ramped(
    streams: Floats, old: Floats, new: Floats, done_samples: int, ramp_samples: int, out: Floats
) -> None:
    """Apply a gain matrix that moves in a straight line from `old` to `new`.

    streams: (streams, n). old, new: (outputs, streams). out: (n, outputs), overwritten.
    done_samples: how far the ramp had come before this block; negative if it starts later.
    """
    out[:] = 0
    for output in range(new.shape[0]):
        for stream in range(new.shape[1]):
            gain, change = new[output, stream], new[output, stream] - old[output, stream]
            if gain == 0 and change == 0:
                continue
            for i in range(streams.shape[1]):
                to_go = min(max(ramp_samples - done_samples - i, 0), ramp_samples)
                part = np.float32(to_go / ramp_samples)
                out[i, output] += streams[stream, i] * (gain - change * part)


@kernel
def limit(audio: Floats, gains: Floats, release_per_sample: float) -> None:
    """Hold `audio` (n, outputs) within the ceiling, in place, with no look-ahead.

    gains: (outputs,), updated in place. Each falls at once, and climbs back to exactly 1.
    """
    ceiling = np.float32(CEILING)
    for output in range(audio.shape[1]):
        gain = gains[output]
        for i in range(audio.shape[0]):
            sample = audio[i, output]
            gain = min(gain + np.float32(release_per_sample), np.float32(1))
            if abs(sample) * gain > ceiling:
                gain = ceiling / abs(sample)
            audio[i, output] = min(max(sample * gain, -ceiling), ceiling)
        gains[output] = gain


@kernel
def is_bounded(audio: Floats) -> bool:
    """Whether every sample is a number that a separator could honestly give."""
    strays = 0
    for sample in audio.ravel():
        strays += not abs(sample) <= 1e5
    return strays == 0


@kernel
def raise_peaks(audio: Floats, peaks: Floats) -> None:
    """Raise `peaks` (rows,) to the largest magnitude in each row of `audio`."""
    for row in range(audio.shape[0]):
        for sample in audio[row]:
            if peaks[row] < abs(sample) < np.inf:
                peaks[row] = abs(sample)
