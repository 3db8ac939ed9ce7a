"""The network's input: 24 channels by 50 bins of reassigned spectrum, updated as audio comes.

A row of the CAM is the spectrum of a channel's envelope, where a voice has ridges at its f0 and
multiples. A row of the CSM is the spectrum of the channel itself, where a tone has one.
"""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import inner_kernel
from stream_asa.plugins.oscillators.layout import (
    AUTO,
    BINS,
    CAM_LOWEST_HZ,
    CAM_STEP_HZ,
    CENTRES_HZ,
    CHANNELS,
    CSM,
    CSM_LOWEST_HZ,
    CSM_STEP_HZ,
    LANES,
    PLAIN_CHANNELS,
    WIDTHS_HZ,
)

F = np.float32
_ORDER = 4
_TICKS = 12  # envelope samples in a hop: 2250 a second
_RESONATORS = 32  # for each channel, 17 Hz apart. Reassignment gives the finer frequency.
_SIZE = CHANNELS * _RESONATORS
_RESONATOR_HZ = np.linspace(45, 572, _RESONATORS)
_ALIVE = F(1e-12)  # keeps silence out of the denormals

MAPS_STATE = np.dtype(
    [
        ("flat_depth", "f8"),
        ("tick_hz", "f8"),
        ("smoothing", "f4"),
        ("pole", "f4", (2, LANES)),
        ("gain", "f4", LANES),
        ("is_demodulated", "f4", LANES),
        ("lanes", "i8"),  # a loop of constant length would be unrolled, and not vectorised
        ("filters", "f4", (1 + _ORDER, 2, LANES)),  # the input, then each stage
        ("envelopes", "f4", (4, LANES)),  # three low-passes, and the slow mean
        ("power", "f4", LANES),
        ("resonator_pole", "f4", (2, _SIZE)),
        ("resonator_gain", "f4"),
        ("drive", "f4", _SIZE),
        ("resonators", "f4", (_ORDER, 2, _SIZE)),
        ("spectrum_bins", "i8", (CHANNELS, 2)),
        ("bin_hz", "f8"),
        ("hop_hz", "f8"),
        ("last_spectrum", "c8", 256),
        ("line_hz", "f4", 256),
        ("line_power", "f4", 256),
        # The result.
        ("cells", "f4", (CHANNELS, BINS)),  # each row's peak is 1
        ("cell_hz", "f4", (CHANNELS, BINS)),
        ("is_csm", "u1", CHANNELS),
    ],
    align=True,
)


def set_up(maps: Record, framing: Framing, window_s: float, flat_depth: float) -> None:
    maps["flat_depth"], maps["lanes"] = flat_depth, LANES
    maps["is_demodulated"][PLAIN_CHANNELS:] = 1
    rate_hz = framing.rate_hz
    radius = np.exp(-2 * np.pi * 1.019 * WIDTHS_HZ / rate_hz)
    pole = radius * np.exp(2j * np.pi * CENTRES_HZ / rate_hz)
    maps["pole"][:, :CHANNELS] = pole.real, pole.imag
    maps["gain"][:CHANNELS] = (1 - radius) * (0.48 * rate_hz > CENTRES_HZ)
    maps["hop_hz"], maps["bin_hz"] = rate_hz / framing.hop_samples, framing.bin_hz[1]
    maps["tick_hz"] = tick_hz = _TICKS * maps["hop_hz"]
    maps["smoothing"] = 1 - math.exp(-2 * np.pi * 800 / rate_hz)
    # A cascade of one-pole resonators is a sliding Fourier transform with a causal window.
    kept = math.exp(-_ORDER / (window_s * tick_hz))
    turn = np.tile(np.exp(2j * np.pi * _RESONATOR_HZ / tick_hz), CHANNELS)
    maps["resonator_pole"], maps["resonator_gain"] = (kept * turn.real, kept * turn.imag), 1 - kept
    spans_hz = np.stack([CSM_LOWEST_HZ, CSM_LOWEST_HZ + BINS * CSM_STEP_HZ], 1)
    maps["spectrum_bins"] = (spans_hz / maps["bin_hz"] + [0, 2]).clip(1, framing.bins)


@inner_kernel
def _filter(maps: Record, samples: Floats) -> None:
    """Fourth-order gammatones, and the smoothed envelope of each."""
    state, smooth, pole = maps.filters, maps.envelopes, maps.pole
    for sample in samples:
        for c in range(maps.lanes):
            state[0, 0, c] = sample + _ALIVE
        for stage in range(1, _ORDER + 1):
            given, own = state[stage - 1], state[stage]
            for c in range(maps.lanes):
                real, imag = own[0, c], own[1, c]
                own[0, c] = maps.gain[c] * given[0, c] + pole[0, c] * real - pole[1, c] * imag
                own[1, c] = maps.gain[c] * given[1, c] + pole[0, c] * imag + pole[1, c] * real
        for c in range(maps.lanes):
            real, imag = state[_ORDER, 0, c], state[_ORDER, 1, c]
            power = real * real + imag * imag + F(1e-24)
            maps.power[c] += power
            value = real + maps.is_demodulated[c] * (np.sqrt(power) - real)
            smooth[0, c] += maps.smoothing * (value - smooth[0, c])
            smooth[1, c] += maps.smoothing * (smooth[0, c] - smooth[1, c])
            smooth[2, c] += maps.smoothing * (smooth[1, c] - smooth[2, c])


@inner_kernel
def _resonate(maps: Record) -> None:
    for c in range(CHANNELS):
        maps.envelopes[3, c] += F(0.1) * (maps.envelopes[2, c] - maps.envelopes[3, c])
        value = maps.envelopes[2, c] - maps.envelopes[3, c] + _ALIVE
        for i in range(_RESONATORS):
            maps.drive[c * _RESONATORS + i] = value
    state, pole, gain = maps.resonators, maps.resonator_pole, maps.resonator_gain
    for i in range(_SIZE):
        real, imag = maps.drive[i], F(0)
        for stage in range(_ORDER):
            old_real, old_imag = state[stage, 0, i], state[stage, 1, i]
            real = gain * real + pole[0, i] * old_real - pole[1, i] * old_imag
            imag = gain * imag + pole[0, i] * old_imag + pole[1, i] * old_real
            state[stage, 0, i], state[stage, 1, i] = real, imag


@inner_kernel
def _deposit(maps: Record, c: int, place: float, hz: float, power: float) -> None:
    """Shares a line between the two nearest bins."""
    if 0 <= place < BINS - 1:
        below = int(place)
        for b, part in ((below, 1 + below - place), (below + 1, place - below)):
            maps.cells[c, b] += power * (0.15 + 0.7 * part)
            maps.cell_hz[c, b] += power * (0.15 + 0.7 * part) * hz


@inner_kernel
def _cam_row(maps: Record, c: int) -> None:
    """The last two stages of a resonator differ in phase by how far the line is off its tuning."""
    state, kept = maps.resonators, 1 - maps.resonator_gain
    hz_per_tangent = maps.tick_hz / (2 * np.pi) * (1 - kept) / kept
    for n in range(_RESONATORS):
        i = c * _RESONATORS + n
        real, imag = state[_ORDER - 1, 0, i], state[_ORDER - 1, 1, i]
        power = real * real + imag * imag + 1e-30
        lead = state[_ORDER - 2, 1, i] * real - state[_ORDER - 2, 0, i] * imag
        hz = _RESONATOR_HZ[n] + hz_per_tangent * lead / power
        _deposit(maps, c, (hz - CAM_LOWEST_HZ) / CAM_STEP_HZ, hz, power)


@inner_kernel
def _find_lines(maps: Record, spectrum: Record) -> None:
    """A bin's phase advance over the hop gives the frequency that it holds."""
    for k in range(maps.spectrum_bins[CHANNELS - 1, 1]):
        advance = spectrum[k] * np.conj(maps.last_spectrum[k])
        turns = math.atan2(advance.imag, advance.real) / (2 * np.pi) - k * maps.bin_hz / maps.hop_hz
        maps.line_hz[k] = k * maps.bin_hz + (turns - math.floor(turns + 0.5)) * maps.hop_hz
        maps.line_power[k] = spectrum[k].real ** 2 + spectrum[k].imag ** 2 + 1e-24
        maps.last_spectrum[k] = spectrum[k]


@inner_kernel
def _csm_row(maps: Record, c: int) -> None:
    for k in range(maps.spectrum_bins[c, 0], maps.spectrum_bins[c, 1]):
        hz = maps.line_hz[k]
        off = (max(hz, CENTRES_HZ[0]) - CENTRES_HZ[c]) / (1.3 * WIDTHS_HZ[c])
        place = (hz - CSM_LOWEST_HZ[c]) / CSM_STEP_HZ[c]
        _deposit(maps, c, place, hz, maps.line_power[k] / (1 + off * off) ** 4)


@inner_kernel
def _is_flat(maps: Record, c: int) -> bool:
    """Whether one line fills the channel, so that its envelope says nothing."""
    beats = F(0)
    for i in range(c * _RESONATORS, (c + 1) * _RESONATORS):
        beats += maps.resonators[_ORDER - 1, 0, i] ** 2 + maps.resonators[_ORDER - 1, 1, i] ** 2
    return bool(c < PLAIN_CHANNELS or beats < maps.flat_depth * maps.power[c])


@inner_kernel
def update_maps(maps: Record, hop: Floats, spectrum: Record, choice: int) -> None:
    for c in range(LANES):
        maps.power[c] = 0
    for tick in range(_TICKS):
        _filter(maps, hop[tick * hop.size // _TICKS : (tick + 1) * hop.size // _TICKS])
        _resonate(maps)
    _find_lines(maps, spectrum)
    for c in range(CHANNELS):
        maps.power[c] /= hop.size
        for b in range(BINS):
            maps.cells[c, b], maps.cell_hz[c, b] = 1e-30, 0
        maps.is_csm[c] = choice == CSM or (choice == AUTO and _is_flat(maps, c))
        if maps.is_csm[c]:
            _csm_row(maps, c)
        else:
            _cam_row(maps, c)
        peak = F(1e-18)  # quieter rows stay dark
        for b in range(BINS):
            peak = max(peak, maps.cells[c, b])
        for b in range(BINS):
            maps.cell_hz[c, b] /= maps.cells[c, b]
            maps.cells[c, b] = np.sqrt(maps.cells[c, b] / peak)
