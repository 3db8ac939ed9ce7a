"""The posterior over which slot is which talker.

The hidden state is the slots' order. From one hop to the next it keeps or swaps, as their `FLOW`
embeddings say. Each talker's recent phrase, lasting timbre and range of pitch are the evidence.

Talker 2 is admitted only once two voices have sounded together, or one is unlike talker 1's, and
is retired if it proves to be talker 1. Otherwise a lone talker's changes of voice would teach it a
second talker.
"""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record, Records
from stream_asa.dsp.jit import inner_kernel, record_kernel
from stream_asa.plugins.slots import (
    EMBEDDING_SIZE,
    FLOW,
    PHRASE,
    PHRASE_DECAY,
    TIMBRE,
    VIEWS,
)

# The network's gains suit a filter that is told the true past. These were tuned, by view, for
# one that learns from its own decisions.
_GAIN_FACTORS = (0.75, 1.1, 2.2)
_START_TRUST = (0.0, 0.26, 0.77)
_CHANCE_SHIFTS = (0.0, 0.0, 0.3)
_LEARNING_SHARPNESS, _MASK_SHARPNESS = 0.82, 0.78
# Amounts are sums of trust over hops: a second of speech is about 100.
_TIMBRE_MEMORY = 2000.0  # it fades only as its talker is heard anew, so it lasts through any pause
_SOLO_LEAN, _NEWCOMER_LEAN, _NEWCOMER_AMOUNT = 2.7, 2.4, 28.0
_FIRST_PHRASE_AMOUNT = 3.3  # until then, talker 1's phrase would hold the newcomer back
_LEAST_OVERLAP, _DUET_OVERLAP, _OVERLAP_MEMORY = 0.074, 2.6, 300.0
_KNOWN_AMOUNT, _STRANGENESS_MEMORY, _STRANGE = 13.0, 4.7, 0.53
_TWIN_LIKENESS = 0.86
_UNADMITTED_DECAY = 0.9
_NOISE_TRUST = 0.15  # what other sound is given, which must not add up to a talker
_STRAY_AMOUNT = 0.06  # on each hop, talker 1 loses so much until it is known
_LOWEST_HZ, _PITCH_BINS, _BINS_PER_OCTAVE = 70.0, 16, 5.5
_PITCH_GAIN, _PITCH_START_AMOUNT, _STRAY_PITCH, _PITCH_STRANGENESS = 0.3, 9.2, 0.2, 0.14
_UNVOICED_BINS = 0.74  # breaths get the lowest pitches, and are unlike their own talker
# A seam is a change of talker in mid-voice. Those who take turns seldom make one.
_SEAM_TRUST, _SEAM_TURN_AMOUNT, _MOST_SEAMS, _SEAM_MEMORY = 0.4, 5.0, 1.5, 800.0
_WARINESS, _LONG_MEMORY = 0.12, 3000.0

FILTER = np.dtype(
    [
        ("belief", "f8"),  # from 1, surely in order, to -1, surely swapped
        ("contrast", "f8", EMBEDDING_SIZE),
        ("overlap", "f8"),
        ("peak_overlap", "f8"),  # fades slowly
        ("strangeness", "f8"),  # of the last few hops, against talker 1's timbre
        ("are_two", "i8"),
        ("turn", "f8"),  # the amount of unbroken voice; negative for talker 2
        ("seams", "f8"),
        ("wariness", "f8"),  # after a second talker has proved false, the next must be stranger
        ("sums", "f8", (VIEWS, 2, EMBEDDING_SIZE)),  # by talker
        ("amounts", "f8", (VIEWS, 2)),
        ("pitches", "f8", (2, _PITCH_BINS)),  # each talker's timbre amount, spread by pitch
        ("pitch_bins", "f8", 2),  # of this hop's slots
    ],
    align=True,
)


@inner_kernel
def _in_order(state: Record, sharpness: float) -> float:
    return 0.5 + 0.5 * math.tanh(sharpness * math.atanh(state.belief))


@inner_kernel
def _fit(state: Record, heard: Floats, view: int, talker: int, chance: float) -> float:
    """Against that of a stranger."""
    likeness = -(chance + _CHANCE_SHIFTS[view]) * state.amounts[view, talker]
    for i in range(EMBEDDING_SIZE):
        likeness += heard[i] * state.sums[view, talker, i]
    return float(likeness / (state.amounts[view, talker] + _START_TRUST[view]))


@inner_kernel
def _nearness(state: Record, slot: int, pitch_bin: int) -> float:
    """Sums to 1 over the bins."""
    return float(max(2 - abs(state.pitch_bins[slot] - pitch_bin), 0) / 4)


@inner_kernel
def _pitch_odds(state: Record, slot: int, talker: int) -> float:
    """Of the slot's pitch from this talker, against a stranger."""
    heard = _PITCH_START_AMOUNT
    for b in range(_PITCH_BINS):
        heard += _PITCH_BINS * _nearness(state, slot, b) * state.pitches[talker, b]
    return float(heard / (state.amounts[TIMBRE, talker] + _PITCH_START_AMOUNT))


@inner_kernel
def _likeness(one: Floats, other: Floats) -> float:
    product, one_size, other_size = 0.0, 1e-9, 1e-9
    for i in range(EMBEDDING_SIZE):
        product += one[i] * other[i]
        one_size, other_size = one_size + one[i] ** 2, other_size + other[i] ** 2
    return product / math.sqrt(one_size * other_size)


@inner_kernel
def _count_seams(state: Record, trust: Floats) -> None:
    lead = (trust[0] - trust[1]) * math.copysign(1, state.belief)
    state.seams *= 1 - abs(lead) / _SEAM_MEMORY
    if abs(lead) < _SEAM_TRUST:
        state.turn = 0
    elif lead * state.turn < 0:
        state.seams += abs(state.turn) > _SEAM_TURN_AMOUNT
        state.turn = lead
    else:
        state.turn += lead


@inner_kernel
def _count_talkers(state: Record, embeddings: Floats, trust: Floats) -> None:
    timbres, amounts = state.sums[TIMBRE], state.amounts[TIMBRE]
    state.overlap *= 1 - (trust[0] + trust[1]) / _OVERLAP_MEMORY
    state.overlap += max(min(trust[0], trust[1]) - _LEAST_OVERLAP, 1e-12)
    for slot in range(2 * (amounts[0] > _KNOWN_AMOUNT)):
        unlike = 1 - _likeness(embeddings[slot, TIMBRE], timbres[0])
        unlike += _PITCH_STRANGENESS * (1 - min(_pitch_odds(state, slot, 0), 1))
        if state.pitch_bins[slot] > _UNVOICED_BINS:
            state.strangeness += trust[slot] / _STRANGENESS_MEMORY * (unlike - state.strangeness)
    kept = 1 - (trust[0] + trust[1]) / _LONG_MEMORY
    state.wariness *= kept
    state.peak_overlap = max(kept * state.peak_overlap, state.overlap)
    if not state.are_two:
        state.are_two = (
            state.overlap > _DUET_OVERLAP or state.strangeness > _STRANGE + state.wariness
        )
        _forget(state, 1, _UNADMITTED_DECAY)
        if amounts[0] < _KNOWN_AMOUNT:
            _forget(state, 0, amounts[0] / (amounts[0] + _STRAY_AMOUNT))
        state.seams = 0
    elif state.peak_overlap < _DUET_OVERLAP / 2 and (
        state.seams > _MOST_SEAMS
        or (amounts[1] > _KNOWN_AMOUNT and _likeness(timbres[0], timbres[1]) > _TWIN_LIKENESS)
    ):  # it was one talker after all
        state.are_two = state.strangeness = 0
        state.wariness += _WARINESS
        _forget(state, 1, 0.0)


@inner_kernel
def _forget(state: Record, talker: int, kept: float) -> None:
    for view in (PHRASE, TIMBRE):
        state.amounts[view, talker] *= kept
        for i in range(EMBEDDING_SIZE):
            state.sums[view, talker, i] *= kept
    for b in range(_PITCH_BINS):
        state.pitches[talker, b] *= kept


@inner_kernel
def _learn(state: Record, embeddings: Floats, trust: Floats) -> None:
    in_order = _in_order(state, _LEARNING_SHARPNESS)
    for talker in range(2):
        own = max(trust[talker] - _NOISE_TRUST, 0) * in_order
        other = max(trust[1 - talker] - _NOISE_TRUST, 0) * (1 - in_order)
        lasting = 1 - (own + other) / _TIMBRE_MEMORY
        for b in range(_PITCH_BINS):
            heard = own * _nearness(state, talker, b) + other * _nearness(state, 1 - talker, b)
            state.pitches[talker, b] = lasting * state.pitches[talker, b] + heard + 1e-12
        for view in (PHRASE, TIMBRE):
            kept = PHRASE_DECAY if view == PHRASE else lasting
            state.amounts[view, talker] = kept * state.amounts[view, talker] + own + other + 1e-12
            for i in range(EMBEDDING_SIZE):
                heard = own * embeddings[talker, view, i] + other * embeddings[1 - talker, view, i]
                state.sums[view, talker, i] = kept * state.sums[view, talker, i] + heard + 1e-12


@record_kernel
def advance(
    states: Records,
    embeddings: Floats,
    trust: Floats,
    pitches_hz: Floats,
    gains: Floats,
    chances: Floats,
) -> float:
    """Returns the weight of the slots' being in order, for the masks."""
    state, flow = states[0], 0.0
    for i in range(EMBEDDING_SIZE):
        contrast = trust[0] * embeddings[0, FLOW, i] - trust[1] * embeddings[1, FLOW, i]
        flow += _GAIN_FACTORS[FLOW] * gains[FLOW] * contrast * state.contrast[i]
        state.contrast[i] = contrast
    for slot in range(2):
        state.pitch_bins[slot] = _BINS_PER_OCTAVE * math.log2(pitches_hz[slot] / _LOWEST_HZ)
    _count_talkers(state, embeddings, trust)
    second = state.amounts[TIMBRE, 1]
    lean = _NEWCOMER_LEAN / (1 + second / _NEWCOMER_AMOUNT) if state.are_two else _SOLO_LEAN
    evidence = lean * (trust[0] - trust[1])
    for slot in range(2):
        for view in range(
            TIMBRE if state.are_two and second < _FIRST_PHRASE_AMOUNT else PHRASE, VIEWS
        ):
            own = _fit(state, embeddings[slot, view], view, slot, chances[view])
            other = _fit(state, embeddings[slot, view], view, 1 - slot, chances[view])
            evidence += _GAIN_FACTORS[view] * gains[view] * trust[slot] * (own - other)
        own, other = _pitch_odds(state, slot, slot), _pitch_odds(state, slot, 1 - slot)
        evidence += (
            _PITCH_GAIN * trust[slot] * math.log((own + _STRAY_PITCH) / (other + _STRAY_PITCH))
        )
    prior, news = 0.999 * state.belief * math.tanh(flow / 2), 0.999 * math.tanh(evidence / 2)
    state.belief = (prior + news) / (1 + prior * news)
    _learn(state, embeddings, trust)
    _count_seams(state, trust)
    return _in_order(state, _MASK_SHARPNESS)
