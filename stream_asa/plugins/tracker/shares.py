"""Each stream's share of each family in each channel, from the claims and the posterior."""

import math

from stream_asa.dsp.arrays import Floats, Record, Records
from stream_asa.dsp.gammatone import CHANNELS
from stream_asa.dsp.jit import inner_kernel, record_kernel
from stream_asa.plugins.elements import NOISE
from stream_asa.plugins.tracker.claims import (
    ENERGY_PER_POWER,
    held_stream,
    main_stream,
    update_claims,
)
from stream_asa.plugins.tracker.ledger import FAMILIES, IS_PITCHED, NO_STREAM

_HEARD_SHARE = 0.02  # of a column's energy: a stream with less counts as silent


@inner_kernel
def _find_habits(ledger: Record, family: int) -> bool:
    """Shares by where the family's streams have been. Returns whether it has any."""
    habits, found = ledger.habits, False
    for s in range(ledger.size):
        stream, peak = ledger.streams[s], 1e-30
        belongs = stream.tenure > 0 and stream.family == family
        found = found or belongs
        for c in range(CHANNELS):
            peak = max(peak, stream.spectrum[c])
        for c in range(CHANNELS):
            habits[s, c] = belongs * (stream.spectrum[c] / peak + 1e-4)
    for c in range(CHANNELS):
        habits[ledger.size, c] = total = ledger.rules.stranger[family] + 1e-12
        for s in range(ledger.size):
            total += habits[s, c]
        for s in range(ledger.size + 1):
            habits[s, c] /= total
    return found


@inner_kernel
def _share_family(ledger: Record, voices: Records, family: int) -> None:
    shares, unclaimed = ledger.shares[family], ledger.shares[family, ledger.size]
    has_streams = _find_habits(ledger, family)
    trust = 1 - ledger.rules.habit[family] * has_streams
    for s in range(ledger.size + 1):
        for c in range(CHANNELS):
            shares[s, c] = s == ledger.size
    for i in range(voices.size):
        claim = ledger.claims[ledger.rows[i]]
        stream = held_stream(ledger, claim, family) if has_streams else main_stream(ledger, claim)
        if stream != NO_STREAM:
            for c in range(CHANNELS):
                share = trust * voices[i].power[c] / ledger.total[c]
                shares[stream, c] += share
                unclaimed[c] -= share
    for c in range(CHANNELS):
        left, unclaimed[c] = unclaimed[c], 0
        for s in range(ledger.size + 1):
            shares[s, c] += left * ledger.habits[s, c]


@inner_kernel
def _remember(ledger: Record, voices: Records, heard: Floats, families: Floats) -> None:
    """Streams learn only from what was claimed. From their habits, a leak would feed itself."""
    kept, column_energy = math.exp(-1 / ledger.rules.memory), 0.0
    for c in range(CHANNELS):
        column_energy += ledger.total[c] * ENERGY_PER_POWER[c]
    for s in range(ledger.size):
        stream = ledger.streams[s]
        stream.support = stream.loudest = 0
        for c in range(CHANNELS):
            stream.spectrum[c] = kept * stream.spectrum[c] + 1e-12
    for i in range(voices.size):
        voice, claim = voices[i], ledger.claims[ledger.rows[i]]
        for family in range(FAMILIES):
            s, energy = held_stream(ledger, claim, family), 0.0
            if s == NO_STREAM:
                continue
            stream = ledger.streams[s]
            for c in range(CHANNELS):
                part = voice.power[c] / ledger.total[c] * families[family, c] * heard[c]
                stream.spectrum[c] += part * ENERGY_PER_POWER[c]
                energy += part * ENERGY_PER_POWER[c]
            is_its_own = voice.support > 0.5 and s == main_stream(ledger, claim)
            if is_its_own or energy > _HEARD_SHARE * column_energy:
                stream.last_heard = ledger.now
            _note_loudest(stream, voice, claim.energy[family] * voice.support)


@inner_kernel
def _note_loudest(stream: Record, voice: Record, loudness: float) -> None:
    # Noise says little of a pitched stream: it is a consonant, or a lumped background.
    tells = voice.kind != NOISE or stream.kind == NOISE or not IS_PITCHED[stream.family]
    if tells and loudness > stream.loudest:
        stream.loudest, stream.support = loudness, voice.support
        stream.kind, stream.step = voice.kind, voice.step


@record_kernel
def publish(
    ledgers: Records, voices: Records, heard: Floats, floor: float, families: Floats
) -> None:
    """Takes one column. heard: (channels,) power. families: (families, channels) shares of it."""
    ledger = ledgers[0]
    ledger.now += 1
    for c in range(CHANNELS):
        ledger.total[c] = floor
    for i in range(voices.size):
        for c in range(CHANNELS):
            ledger.total[c] += voices[i].power[c]
    update_claims(ledger, voices, heard, families)
    for family in range(FAMILIES):
        _share_family(ledger, voices, family)
    _remember(ledger, voices, heard, families)
