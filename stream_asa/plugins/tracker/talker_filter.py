"""The posterior over which slot is which talker.

The hidden state is the slots' order. From one hop to the next it keeps or swaps, as their `FLOW`
embeddings say. Each talker's recent phrase and lasting timbre are then the evidence.

Talker 2 is admitted only once two voices have sounded together, or one is unlike talker 1's.
Otherwise a lone talker's changes of voice would teach it a second talker.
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
_GAIN_FACTORS = (0.24, 2.2, 6.6)
_START_TRUST = (0.0, 0.18, 1.3)
_CHANCE_SHIFTS = (0.0, 0.0, 0.3)
_LEARNING_SHARPNESS, _MASK_SHARPNESS = 1.7, 0.43
# Amounts are sums of trust over hops: a second of speech is about 100.
_TIMBRE_MEMORY = 2000.0  # it fades only as its talker is heard anew, so it lasts through any pause
_SOLO_LEAN, _NEWCOMER_LEAN, _NEWCOMER_AMOUNT = 6.0, 1.4, 70.0
_FIRST_PHRASE_AMOUNT = 5.0  # until then, talker 1's phrase would hold the newcomer back
_LEAST_OVERLAP, _DUET_OVERLAP, _OVERLAP_MEMORY = 0.12, 1.0, 300.0
_KNOWN_AMOUNT, _STRANGENESS_MEMORY, _STRANGE = 24.0, 5.0, 0.65
_TWIN_LIKENESS = 0.82
_UNADMITTED_DECAY = 0.9

FILTER = np.dtype(
    [
        ("belief", "f8"),  # from 1, surely in order, to -1, surely swapped
        ("contrast", "f8", EMBEDDING_SIZE),
        ("overlap", "f8"),
        ("strangeness", "f8"),  # of the last few hops, against talker 1's timbre
        ("are_two", "i8"),
        ("sums", "f8", (VIEWS, 2, EMBEDDING_SIZE)),  # by talker
        ("amounts", "f8", (VIEWS, 2)),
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
def _likeness(one: Floats, other: Floats) -> float:
    product, one_size, other_size = 0.0, 1e-9, 1e-9
    for i in range(EMBEDDING_SIZE):
        product += one[i] * other[i]
        one_size, other_size = one_size + one[i] ** 2, other_size + other[i] ** 2
    return product / math.sqrt(one_size * other_size)


@inner_kernel
def _count_talkers(state: Record, embeddings: Floats, trust: Floats) -> None:
    timbres, amounts = state.sums[TIMBRE], state.amounts[TIMBRE]
    state.overlap *= 1 - (trust[0] + trust[1]) / _OVERLAP_MEMORY
    state.overlap += max(min(trust[0], trust[1]) - _LEAST_OVERLAP, 1e-12)
    for slot in range(2 * (amounts[0] > _KNOWN_AMOUNT)):
        unlike = 1 - _likeness(embeddings[slot, TIMBRE], timbres[0])
        state.strangeness += trust[slot] / _STRANGENESS_MEMORY * (unlike - state.strangeness)
    if not state.are_two:
        state.are_two = state.overlap > _DUET_OVERLAP or state.strangeness > _STRANGE
        _forget_second(state, _UNADMITTED_DECAY)
    elif (
        state.overlap < _DUET_OVERLAP / 2
        and amounts[1] > _KNOWN_AMOUNT
        and _likeness(timbres[0], timbres[1]) > _TWIN_LIKENESS
    ):  # it was one talker after all
        state.are_two = state.strangeness = 0
        _forget_second(state, 0.0)


@inner_kernel
def _forget_second(state: Record, kept: float) -> None:
    for view in (PHRASE, TIMBRE):
        state.amounts[view, 1] *= kept
        for i in range(EMBEDDING_SIZE):
            state.sums[view, 1, i] *= kept


@inner_kernel
def _learn(state: Record, embeddings: Floats, trust: Floats) -> None:
    in_order = _in_order(state, _LEARNING_SHARPNESS)
    for talker in range(2):
        own, other = trust[talker] * in_order, trust[1 - talker] * (1 - in_order)
        for view in (PHRASE, TIMBRE):
            kept = PHRASE_DECAY if view == PHRASE else 1 - (own + other) / _TIMBRE_MEMORY
            state.amounts[view, talker] = kept * state.amounts[view, talker] + own + other + 1e-12
            for i in range(EMBEDDING_SIZE):
                heard = own * embeddings[talker, view, i] + other * embeddings[1 - talker, view, i]
                state.sums[view, talker, i] = kept * state.sums[view, talker, i] + heard + 1e-12


@record_kernel
def advance(
    states: Records, embeddings: Floats, trust: Floats, gains: Floats, chances: Floats
) -> float:
    """Returns the weight of the slots' being in order, for the masks."""
    state, flow = states[0], 0.0
    for i in range(EMBEDDING_SIZE):
        contrast = trust[0] * embeddings[0, FLOW, i] - trust[1] * embeddings[1, FLOW, i]
        flow += _GAIN_FACTORS[FLOW] * gains[FLOW] * contrast * state.contrast[i]
        state.contrast[i] = contrast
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
    prior, news = 0.999 * state.belief * math.tanh(flow / 2), 0.999 * math.tanh(evidence / 2)
    state.belief = (prior + news) / (1 + prior * news)
    _learn(state, embeddings, trust)
    return _in_order(state, _MASK_SHARPNESS)
