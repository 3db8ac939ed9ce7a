"""From layer 1's firing to the stimuli and links of layer 2, by either of two rules."""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record
from stream_asa.dsp.jit import inner_kernel
from stream_asa.plugins.oscillators.layers import STIMULUS
from stream_asa.plugins.oscillators.layout import BINS, CHANNELS
from stream_asa.plugins.oscillators.state import (
    AXIS,
    AXIS_LOWEST_HZ,
    AXIS_PER_OCTAVE,
    PITCHES,
    PITCHES_HZ,
)

F = np.float32
_TRACE_DECAY = F(0.93)  # per hop: a unit that fires in each period stays above a half
_SILENT_POWER = 1e-14
_SAME_COMB = 0.045  # a pitch so near to a multiple of another is no second voice
_PER_PITCH = 1 / PITCHES_HZ


@inner_kernel
def weigh_channels(net: Record) -> None:
    tuning, maps, loudest = net.tuning, net.maps, F(_SILENT_POWER)
    for c in range(CHANNELS):
        loudest = max(loudest, maps.power[c])
    for c in range(CHANNELS):
        is_heard = maps.power[c] > max(tuning.least_power * loudest, _SILENT_POWER)
        net.votes[c] = is_heard * (maps.power[c] / loudest) ** tuning.level_exponent


@inner_kernel
def read_rows(net: Record) -> None:
    """A row is its cells, each by how lately its unit has fired."""
    tuning, maps = net.tuning, net.maps
    for c in range(CHANNELS):
        total = F(1e-9)
        for b in range(BINS):
            trace = max(net.sheet.fired[c * BINS + b], _TRACE_DECAY * net.trace[c, b], F(1e-6))
            net.trace[c, b], cell = trace, maps.cells[c, b]
            is_lit = F(cell > tuning.least_cell)
            net.rows[c, b] = is_lit * cell * cell * max(min(2 * trace, F(1)), F(tuning.unfired))
            total += net.rows[c, b]
        for b in range(BINS):
            net.rows[c, b] /= total


@inner_kernel
def add_bump(vector: Floats, hz: float, spread: float, height: float) -> None:
    place = AXIS_PER_OCTAVE * math.log2(max(hz, AXIS_LOWEST_HZ) / AXIS_LOWEST_HZ)
    for i in range(max(int(place - 3 * spread), 0), min(int(place + 3 * spread) + 2, AXIS)):
        vector[i] += height / (1 + ((i - place) / spread) ** 2) ** 2


@inner_kernel
def dot(one: Floats, other: Floats) -> float:
    total = F(0)
    for i in range(one.size):
        total += one[i] * other[i]
    return float(total)


@inner_kernel
def normalise(vector: Floats) -> None:
    scale = F(1 / math.sqrt(dot(vector, vector) + 1e-12))
    for i in range(vector.size):
        vector[i] *= scale


@inner_kernel
def link_by_likeness(net: Record) -> None:
    """Channels whose ridges lie alike are linked. No pitch is estimated."""
    for c in range(CHANNELS):
        for i in range(AXIS):
            net.vectors[c, i] = 0
        for b in range(BINS):
            if net.rows[c, b] > 0:
                add_bump(net.vectors[c], net.maps.cell_hz[c, b], 1.5, math.sqrt(net.rows[c, b]))
        normalise(net.vectors[c])
        net.binder.stimulus[c] = STIMULUS if net.votes[c] > 0 else -STIMULUS
        net.binder.links[c] = 0
        for k in range(c):
            if dot(net.vectors[c], net.vectors[k]) > net.tuning.likeness:
                net.binder.links[c] |= 1 << k
                net.binder.links[k] |= 1 << c


@inner_kernel
def _fit_combs(net: Record, c: int) -> None:
    """How much more of the row lies under each comb's teeth than would by chance."""
    tuning, fits = net.tuning, net.fits[c]
    for p in range(PITCHES):
        fits[p] = F(tuning.fit_memory) * fits[p] + F(1e-9)
    fading = F(tuning.harmonic_exponent)
    for b in range(BINS):
        if net.rows[c, b] > 0:
            hz, weight = net.maps.cell_hz[c, b], F(net.rows[c, b] * (1 - tuning.fit_memory))
            reach_hz = F(tuning.tooth_hz + tuning.tooth_part * hz)
            for p in range(PITCHES):
                place = hz * _PER_PITCH[p]
                number = max(F(np.int32(place + F(0.5))), F(1))
                reach = min(reach_hz * _PER_PITCH[p], F(0.75))
                tooth = max(F(1) - ((place - number) / reach) ** 2, F(0)) - F(4 / 3) * reach
                fits[p] += weight * tooth / math.sqrt(F(1) + fading * (number - F(1)))


@inner_kernel
def best_pitch(net: Record) -> int:
    best = 0
    for p in range(PITCHES):
        best = p if net.salience[p] > net.salience[best] else best
    return best


@inner_kernel
def _sum_fits(net: Record, beside: int) -> int:
    """The pitch that best fits the rows, if each may take the pitch `beside` instead."""
    for p in range(PITCHES):
        net.salience[p] = 0
    for c in range(CHANNELS):
        other = max(net.fits[c, beside], F(0)) if beside >= 0 else F(0)
        for p in range(PITCHES):
            net.salience[p] += net.votes[c] * max(net.fits[c, p], other)
    if beside >= 0:
        for p in range(PITCHES):
            ratio = max(PITCHES_HZ[p] / PITCHES_HZ[beside], PITCHES_HZ[beside] / PITCHES_HZ[p])
            net.salience[p] *= abs(ratio / math.floor(ratio + 0.5) - 1) > _SAME_COMB
    return best_pitch(net)


@inner_kernel
def link_by_comb(net: Record) -> None:
    """Channels that fit the same one of the two best harmonic combs are linked."""
    for c in range(CHANNELS):
        _fit_combs(net, c)
    first = _sum_fits(net, -1)
    alone = net.salience[first]
    second = _sum_fits(net, first)
    if net.salience[second] < alone * (1 + net.tuning.second_gain):
        second = first
    firsts = seconds = 0
    for c in range(CHANNELS):
        if net.votes[c] > 0 and max(net.fits[c, first], net.fits[c, second]) > net.tuning.least_fit:
            is_first = net.fits[c, first] >= net.fits[c, second]
            firsts, seconds = firsts | is_first << c, seconds | (not is_first) << c
    for c in range(CHANNELS):
        peers = firsts if firsts >> c & 1 else seconds if seconds >> c & 1 else 0
        net.binder.stimulus[c] = STIMULUS if peers else -STIMULUS
        net.binder.links[c] = peers & ~(1 << c)
