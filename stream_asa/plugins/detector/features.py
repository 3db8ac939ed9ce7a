"""What the network hears. Nothing depends on the overall level or on polarity.

tools/training/front_end.py computes the same for whole clips.
"""

import numpy as np

from stream_asa.dsp import gammatone
from stream_asa.dsp.arrays import Complexes, Doubles, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import inlined_kernel, kernel
from stream_asa.plugins.detector.layout import (
    BANDS,
    FEATURES,
    GAMMATONE_RANGE_DB,
    HEARD_BINS,
    MEAN_DECAY,
    MEAN_START_WEIGHT,
    PATCH_SIZE,
    POSITIONS,
    RELATIVE_FLOOR,
    SILENT_POWER,
    STRIDE_BANDS,
    band_triangles,
    band_widths_bins,
)

_PHASE_CUES = 6
_LEVEL_CUES = FEATURES - _PHASE_CUES


def _packed_triangles(bins: int) -> tuple[Ints, Floats]:
    """Each band's first bin and end, and its weights from that bin on."""
    triangles = band_triangles(bins).T
    firsts, counts = (triangles > 0).argmax(axis=1), (triangles > 0).sum(axis=1)
    packed = [np.roll(row, -at)[: counts.max()] for row, at in zip(triangles, firsts, strict=True)]
    return np.stack([firsts, firsts + counts], 1).astype(np.int64), np.array(packed, np.float32)


class Features:
    """Per band: four views of its level, then six of how its phase moves."""

    def __init__(self, framing: Framing) -> None:
        bins = min(framing.bins, HEARD_BINS)
        turns = 2 * np.pi * np.arange(bins) * framing.hop_samples / framing.window_samples
        self._running = np.zeros(BANDS + 2)
        self.patches = np.zeros((POSITIONS, PATCH_SIZE), np.float32)
        self.gammatones = np.zeros((1, gammatone.CHANNELS), np.float32)
        self.powers = np.zeros((2, BANDS), np.float32)
        """Each band's, and the same over the recent level."""
        self._arrays = (
            np.array([np.cos(turns), np.sin(turns)], np.float32),
            *_packed_triangles(bins),
            (1 / band_widths_bins()).astype(np.float32),
            np.zeros((6, bins + 1), np.float32),
            np.zeros((1 + _PHASE_CUES, bins), np.float32),
            np.full(BANDS, np.log10(SILENT_POWER), np.float32),
            self._running,
            self.patches,
            self.gammatones,
            self.powers,
        )

    def update(self, spectrum: Complexes, gammatonegram_db: Floats) -> bool:
        """Returns whether there is any sound."""
        return _describe(spectrum, gammatonegram_db, *self._arrays)

    def forget(self) -> None:
        self._running[:] = 0


@kernel
def _describe(
    spectrum: Complexes,
    gammatonegram_db: Floats,
    unwind: Floats,
    spans: Ints,
    triangles: Floats,
    per_width: Floats,
    phases: Floats,
    cues: Floats,
    last_level: Floats,
    running: Doubles,
    patches: Floats,
    gammatones: Floats,
    powers: Floats,
) -> bool:
    sums = np.zeros((BANDS, 1 + _PHASE_CUES), np.float32)
    _find_cues(spectrum, unwind, phases, cues)
    _sum_bands(cues, spans, triangles, sums)
    padded = np.zeros((BANDS + 2 * STRIDE_BANDS, FEATURES), np.float32)
    bands = padded[STRIDE_BANDS:-STRIDE_BANDS]
    is_sounding = _describe_bands(sums, per_width, last_level, running, bands, powers)
    for position in range(POSITIONS):
        heard = padded[position * STRIDE_BANDS :].reshape(-1)
        for i in range(PATCH_SIZE):
            patches[position, i] = heard[i]
    _describe_gammatones(gammatonegram_db, gammatones)
    return is_sounding


@inlined_kernel
def _find_cues(spectrum: Complexes, unwind: Floats, phases: Floats, cues: Floats) -> None:
    """Per bin: power, then the phase cues. phases: the last units and advances, and the new units.

    A phase's advance gives the exact frequency, its bend how steady that is, and its slope
    across bins where in the window the energy lies. Real and imaginary parts have rows of their
    own, and each step a loop of its own, so that all of it vectorises.
    """
    bins, zero = unwind.shape[1], np.float32(0)
    power, re, im = cues[0], phases[4, 1:], phases[5, 1:]
    for k in range(bins):
        value = spectrum[k]
        size = value.real * value.real + value.imag * value.imag
        is_heard = size >= np.float32(1e-6 * SILENT_POWER)  # products of less would be denormal
        scale = np.float32(1) / np.sqrt(size + np.float32(SILENT_POWER)) if is_heard else zero
        power[k], re[k], im[k] = size if is_heard else zero, scale * value.real, scale * value.imag
    _turn_back(re, im, phases[0], phases[1], cues[5], cues[6])
    _turn_back(cues[5], cues[6], unwind[0], unwind[1], cues[1], cues[2])
    _turn_back(cues[1], cues[2], phases[2], phases[3], cues[3], cues[4])
    _turn_back(re, im, phases[4], phases[5], cues[5], cues[6])
    for row, new in enumerate((re, im, cues[1], cues[2])):
        kept = phases[row]
        for k in range(bins):
            kept[k] = new[k]
    steadiness = cues[3]
    for k in range(bins):
        steadiness[k] = np.float32(1) - steadiness[k]


@inlined_kernel
def _turn_back(
    re: Floats, im: Floats, by_re: Floats, by_im: Floats, out_re: Floats, out_im: Floats
) -> None:
    for k in range(out_re.size):
        a, b, c, d = re[k], im[k], by_re[k], by_im[k]
        out_re[k], out_im[k] = a * c + b * d, b * c - a * d


@inlined_kernel
def _sum_bands(cues: Floats, spans: Ints, triangles: Floats, sums: Floats) -> None:
    """Per band: power, then the power-weighted phase cues."""
    for band in range(BANDS):
        first, zero = np.uint64(spans[band, 0]), np.float32(0)  # unsigned, to spare wrap-around
        total = a = b = c = d = e = f = zero
        for k in range(first, np.uint64(spans[band, 1])):
            part = cues[0, k] * triangles[band, k - first]
            total, a, b = total + part, a + part * cues[1, k], b + part * cues[2, k]
            c, d = c + part * cues[3, k], d + part * cues[4, k]
            e, f = e + part * cues[5, k], f + part * cues[6, k]
        for cue, value in enumerate((total, a, b, c, d, e, f)):
            sums[band, cue] = value


@inlined_kernel
def _soften(x: float) -> float:
    return x / (1 + abs(x) / 3)


@inlined_kernel
def _describe_bands(
    sums: Floats,
    per_width: Floats,
    last_level: Floats,
    running: Doubles,
    out: Floats,
    powers: Floats,
) -> bool:
    """running: decaying sums of each band's level, the frame's level, and their weight."""
    frame_power = 0.0
    for band in range(BANDS):
        frame_power += sums[band, 0] * per_width[band] / BANDS
    frame_level = np.log10(frame_power + SILENT_POWER)
    # Digital silence only makes the means forget; it must not drag them down.
    step = 1 - MEAN_DECAY if frame_power > SILENT_POWER else 0.0
    for i in range(running.size):
        running[i] *= MEAN_DECAY if running[-1] > 1e-12 else 0.0
    running[-2] += step * frame_level
    running[-1] += step
    weight = running[-1] + MEAN_START_WEIGHT
    mean_frame_level = (running[-2] + MEAN_START_WEIGHT * frame_level) / weight
    per_recent_power = 10**-mean_frame_level
    for band in range(BANDS):
        powers[0, band] = sums[band, 0] * per_width[band]
        powers[1, band] = powers[0, band] * per_recent_power
        power = powers[0, band] + frame_power * RELATIVE_FLOOR + SILENT_POWER
        level = np.log10(np.float32(power))
        running[band] += step * level
        out[band, 0] = (level - frame_level) / 2 + 1
        out[band, 1] = _soften(level - (running[band] + MEAN_START_WEIGHT * level) / weight)
        out[band, 2] = _soften(2 * (level - last_level[band]))
        out[band, 3] = _soften((level - mean_frame_level) / 2 + 1)
        last_level[band] = level
        for cue in range(_PHASE_CUES):
            out[band, _LEVEL_CUES + cue] = sums[band, 1 + cue] * per_width[band] / power
        # A steady tone's bend is tiny; the root spreads the values near zero.
        out[band, _LEVEL_CUES + 2] = 2 * np.sqrt(max(out[band, _LEVEL_CUES + 2], 1e-5)) - 1
    return step > 0


@inlined_kernel
def _describe_gammatones(levels_db: Floats, out: Floats) -> None:
    peak_db = max(levels_db)
    for channel in range(levels_db.size):
        out[0, channel] = 1 + 2 * max((levels_db[channel] - peak_db) / GAMMATONE_RANGE_DB, -1.0)
