"""Layers from clean recordings, labelled by a pitch estimator and a rule for onsets."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from stream_asa.dsp.arrays import Doubles, Floats
from stream_asa.plugins.elements import HARMONIC, NOISE, TONE
from tools.training.elements.layers import COLUMN_SAMPLES, SILENT, UNSURE, Layer, column_power
from tools.training.front_end import FRAMING

_DECIMATION = 3
_RATE_HZ = FRAMING.rate_hz // _DECIMATION
_WINDOW, _LAGS = 640, 250


def recorded_layer(audio: Floats, pitched: bool) -> Layer:
    """Where a pitched recording has no clear pitch, as in a chord, the label is `UNSURE`."""
    power = column_power(0.01 * audio)
    total = power.sum(axis=1)
    kind, hz = np.full(len(power), NOISE), np.zeros(len(power))
    if pitched:
        hz, clarity, purity = _pitch(audio, len(power))
        kind[clarity > 0.45] = UNSURE
        kind[clarity > 0.75] = np.where(purity > 0.99, TONE, HARMONIC)[clarity > 0.75]
        kind = ndimage.median_filter(kind, 3)
    kind[total < 1e-3 * ndimage.maximum_filter1d(total, 150) + 1] = SILENT

    level_db = 10 * np.log10(power + 1e-3 * ndimage.maximum_filter1d(total, 9)[:, None] + 1)
    rise_db = np.maximum(level_db - np.roll(level_db, 2, axis=0), 0).mean(axis=1)
    jumps = abs(np.diff(np.log2(hz + 1), prepend=0)) > 0.12
    changed = np.diff(kind, prepend=SILENT) != 0
    rising = np.diff((rise_db > 5).astype(int), prepend=0) > 0
    onsets = np.where(kind == NOISE, rising, changed | jumps | rising)
    index = np.arange(len(kind))
    return Layer(power, kind, hz, index - np.maximum.accumulate(np.where(onsets, index, -99)))


def _pitch(audio: Floats, columns: int) -> tuple[Doubles, Doubles, Doubles]:
    """Per column: f0 by autocorrelation, how periodic it is, and the first partial's share."""
    low = signal.resample_poly(audio, 1, _DECIMATION)
    hop = COLUMN_SAMPLES // _DECIMATION
    frames = sliding_window_view(np.pad(low, (_WINDOW // 2 + hop // 2, _WINDOW)), _WINDOW)[::hop][
        :columns
    ]
    window = signal.windows.hann(_WINDOW).astype(np.float32)
    power = abs(fft.rfft(frames * window, 2 * _WINDOW)) ** 2 + 1e-12
    power[:, :6] = 0
    fine = 4  # interpolated lags, for high pitches
    lags = fine * _LAGS
    taper = fft.irfft(abs(fft.rfft(window, 2 * _WINDOW)) ** 2, 2 * fine * _WINDOW)[:lags]
    correlation = fft.irfft(power, 2 * fine * _WINDOW)[:, :lags] / taper
    correlation /= correlation[:, :1]
    correlation[np.minimum.accumulate(correlation, axis=1) > 0] = 0
    peaks = correlation * (correlation == ndimage.maximum_filter1d(correlation, 3, axis=1))
    scores = peaks.clip(max=1) * np.linspace(1, 0.7, lags)  # or twice the period would often win
    lag = (scores >= 0.9 * scores.max(axis=1, keepdims=True)).argmax(axis=1)
    hz = fine * _RATE_HZ / np.maximum(lag, 1)
    first_partial = fft.rfftfreq(2 * _WINDOW, 1 / _RATE_HZ) < 1.4 * hz[:, None]
    purity = (power * first_partial).sum(axis=1) / power.sum(axis=1)
    return hz, peaks[np.arange(columns), lag], purity
