"""Gives streams to sources, keeps them there, and takes them back."""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record, Records
from stream_asa.dsp.gammatone import CENTRES_HZ, CHANNELS
from stream_asa.dsp.jit import inner_kernel
from stream_asa.plugins.elements import NOISE, TONE
from stream_asa.plugins.tracker.ledger import FAMILIES, IS_PITCHED, MAX_CLAIMS, NO_STREAM

ENERGY_PER_POWER = np.gradient(CENTRES_HZ) ** -0.75
"""Wide channels overstate a sound's energy: by their width for noise, by less for a tone."""
_SURE_SUPPORT = 0.6
_ESTABLISHED_SIBLINGS, _PARTED_LIKENESS = 5, 0.7
_YOUNG_COLUMNS, _IDLE_COLUMNS = 7, 280


@inner_kernel
def held_stream(ledger: Record, claim: Record, family: int) -> int:
    stream = claim.streams[family]
    is_held = stream != NO_STREAM and ledger.streams[stream].tenure == claim.tenures[family]
    return int(stream) if is_held else NO_STREAM


@inner_kernel
def main_stream(ledger: Record, claim: Record) -> int:
    """That of its strongest part that has one."""
    best, most = NO_STREAM, -1.0
    for family in range(FAMILIES):
        if held_stream(ledger, claim, family) != NO_STREAM and claim.energy[family] > most:
            best, most = claim.streams[family], claim.energy[family]
    return int(best)


@inner_kernel
def find_claim(ledger: Record, label: int) -> int:
    for row in range(MAX_CLAIMS):
        if ledger.claims[row].label == label:
            return row
    return -1


@inner_kernel
def _open_claim(ledger: Record, label: int) -> int:
    """In place of the one that has been silent longest."""
    row = 0
    for other in range(MAX_CLAIMS):
        if ledger.claims[other].last_heard < ledger.claims[row].last_heard:
            row = other
    claim = ledger.claims[row]
    claim.label, claim.supported, claim.last_heard = label, 0, -(2**40)
    for family in range(FAMILIES):
        claim.streams[family] = NO_STREAM
    return row


@inner_kernel
def _hear(ledger: Record, claim: Record, voice: Record, heard: Floats, families: Floats) -> None:
    kept = math.exp(-(ledger.now - claim.last_heard) / ledger.rules.recent)
    claim.last_heard, claim.supported = ledger.now, claim.supported + voice.support
    for family in range(FAMILIES):
        energy = 0.0
        for c in range(CHANNELS):
            share = voice.power[c] / ledger.total[c] * families[family, c]
            part = share * heard[c] * ENERGY_PER_POWER[c]
            claim.spectra[family, c] = kept * claim.spectra[family, c] + part + 1e-12
            energy += part * families[family, c]  # what the detector is unsure of counts less
        claim.energy[family] = kept * claim.energy[family] + energy + 1e-12


@inner_kernel
def _likeness(one: Floats, other: Floats) -> float:
    overlap = one_sum = other_sum = 1e-30
    for c in range(CHANNELS):
        overlap += math.sqrt(one[c] * other[c])
        one_sum, other_sum = one_sum + one[c], other_sum + other[c]
    return overlap / math.sqrt(one_sum * other_sum)


@inner_kernel
def _vacancy(ledger: Record, family: int) -> int:
    """A free stream, or else one that has been idle, or else a spare one for a family with none."""
    idlest = spare = NO_STREAM
    has_one = False
    for s in range(ledger.size):
        stream = ledger.streams[s]
        if not stream.tenure:
            return s
        has_one = has_one or stream.family == family
        if idlest == NO_STREAM or stream.last_heard < ledger.streams[idlest].last_heard:
            idlest = s
        for other in range(ledger.size):
            twin = ledger.streams[other]
            if twin.family == stream.family and 0 < twin.tenure < stream.tenure:
                spare = s
    if ledger.now - ledger.streams[idlest].last_heard > _IDLE_COLUMNS:
        return idlest
    return NO_STREAM if has_one else spare


@inner_kernel
def _false_start(ledger: Record, voices: Records, family: int) -> int:
    """A stream that was taken a moment ago, for a reading of an onset that has since lost."""
    for s in range(ledger.size):
        stream, support = ledger.streams[s], 0.0
        if (
            stream.tenure
            and stream.family == family
            and ledger.now - stream.taken_at <= _YOUNG_COLUMNS
        ):
            for i in range(voices.size):
                support += voices[i].support * (voices[i].label == stream.last_label)
            if support < 1 - _SURE_SUPPORT:
                return s
    return NO_STREAM


@inner_kernel
def _place(ledger: Record, claim: Record, voices: Records, voice: Record, family: int) -> None:
    rules, spectrum = ledger.rules, claim.spectra[family]
    row = find_claim(ledger, voice.predecessor)
    home = main_stream(ledger, ledger.claims[row]) if row >= 0 else NO_STREAM
    # Tones that the sampler has parted from those that they alternate with leave their stream.
    shared = home != NO_STREAM and ledger.streams[home].last_label != voice.predecessor
    has_left = shared and voice.kind == TONE and voice.siblings >= _ESTABLISHED_SIBLINGS
    best, most = NO_STREAM, -np.inf
    for s in range(ledger.size):
        stream = ledger.streams[s]
        needed = rules.alike[family] if stream.family == family else rules.same
        if s == home:
            needed = (
                _PARTED_LIKENESS
                if has_left
                else needed - rules.kinship[family] * (stream.family == family)
            )
        margin = _likeness(spectrum, stream.spectrum) - needed
        if stream.tenure and margin > most:
            best, most = s, margin
    if most < 0:
        best = _false_start(ledger, voices, family)
        best = _vacancy(ledger, family) if best == NO_STREAM else best
        is_click = voice.kind != NOISE and not IS_PITCHED[family] and claim.supported < rules.click
        if best == NO_STREAM or is_click or voice.support < _SURE_SUPPORT:
            return
        ledger.tenures += 1
        stream = ledger.streams[best]
        stream.tenure, stream.family, stream.last_heard = ledger.tenures, family, ledger.now
        stream.kind, stream.step, stream.taken_at = voice.kind, voice.step, ledger.now
        for c in range(CHANNELS):
            stream.spectrum[c] = spectrum[c]
    claim.streams[family], claim.tenures[family] = best, ledger.streams[best].tenure
    ledger.streams[best].last_label = claim.label


@inner_kernel
def update_claims(ledger: Record, voices: Records, heard: Floats, families: Floats) -> None:
    rules = ledger.rules
    ledger.energy *= math.exp(-1 / rules.recent)
    for c in range(CHANNELS):
        ledger.energy += heard[c] * ENERGY_PER_POWER[c]
    for s in range(ledger.size):
        if ledger.now - ledger.streams[s].last_heard > rules.hold:
            ledger.streams[s].tenure = 0
    for i in range(voices.size):
        row = find_claim(ledger, voices[i].label)
        ledger.rows[i] = row if row >= 0 else _open_claim(ledger, voices[i].label)
        claim = ledger.claims[ledger.rows[i]]
        _hear(ledger, claim, voices[i], heard, families)
        strongest = 0
        for family in range(FAMILIES):
            strongest = family if claim.energy[family] > claim.energy[strongest] else strongest
        for turn in range(FAMILIES):
            family = (strongest + turn) % FAMILIES
            is_salient = claim.energy[family] > rules.salience[family] * ledger.energy
            is_placed = held_stream(ledger, claim, family) != NO_STREAM
            if claim.supported >= rules.probation and is_salient and not is_placed:
                _place(ledger, claim, voices, voices[i], family)
