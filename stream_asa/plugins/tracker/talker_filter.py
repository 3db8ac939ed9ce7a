"""The posterior over which slot is which talker.

The hidden state is the slots' order. From one hop to the next it keeps or swaps, as their `FLOW`
embeddings say. Each talker's recent phrase and lasting timbre are then the evidence.
"""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record
from stream_asa.dsp.jit import inner_kernel, record_kernel
from stream_asa.plugins.slots import (
    EMBEDDING_SIZE,
    FIRST_TALKER_BONUS,
    FLOW,
    PHRASE,
    PHRASE_DECAY,
    START_TRUST,
    TIMBRE,
    VIEWS,
)

FILTER = np.dtype(
    [
        ("belief", "f8"),  # from 1, surely in order, to -1, surely swapped
        ("contrast", "f8", EMBEDDING_SIZE),
        ("sums", "f8", (VIEWS, 2, EMBEDDING_SIZE)),  # by talker
        ("amounts", "f8", (VIEWS, 2)),
        ("t", "f8", 12),
    ],
    align=True,
)


@inner_kernel
def _fit(state: Record, heard: Floats, view: int, talker: int, chance: float) -> float:
    """Against that of a stranger."""
    likeness = -chance * state.amounts[view, talker]
    for i in range(EMBEDDING_SIZE):
        likeness += heard[i] * state.sums[view, talker, i]
    return float(likeness / (state.amounts[view, talker] + START_TRUST[view] * state.t[7]))


@inner_kernel
def _learn(state: Record, embeddings: Floats, trust: Floats) -> None:
    in_order = 0.5 + 0.5 * math.tanh(state.t[4] * math.atanh(state.belief))
    for talker in range(2):
        own, other = trust[talker] * in_order, trust[1 - talker] * (1 - in_order)
        for view in (PHRASE, TIMBRE):
            # A timbre fades only as its talker is heard anew, so it lasts through any pause.
            kept = PHRASE_DECAY if view == PHRASE else 1 - (own + other) / state.t[5]
            state.amounts[view, talker] = kept * state.amounts[view, talker] + own + other + 1e-12
            for i in range(EMBEDDING_SIZE):
                heard = own * embeddings[talker, view, i] + other * embeddings[1 - talker, view, i]
                state.sums[view, talker, i] = kept * state.sums[view, talker, i] + heard + 1e-12


@record_kernel
def advance(
    state: Record, embeddings: Floats, trust: Floats, gains: Floats, chance: Floats
) -> float:
    """Returns the chance that the slots are in order."""
    t = state.t
    flow = 0.0
    for i in range(EMBEDDING_SIZE):
        contrast = trust[0] * embeddings[0, FLOW, i] - trust[1] * embeddings[1, FLOW, i]
        flow += t[0] * gains[FLOW] * contrast * state.contrast[i]
        state.contrast[i] = contrast
    heard = state.amounts[TIMBRE, 0] + state.amounts[TIMBRE, 1]
    lean = FIRST_TALKER_BONUS / (1 + heard) ** 2 + t[3] / (1 + state.amounts[TIMBRE, 1] / t[6])
    evidence = lean * (trust[0] - trust[1])
    for slot in range(2):
        for view in (PHRASE, TIMBRE):
            said = embeddings[slot, view]
            own = _fit(state, said, view, slot, chance[view] + t[9] * (view == TIMBRE))
            other = _fit(state, said, view, 1 - slot, chance[view] + t[9] * (view == TIMBRE))
            evidence += t[view] * gains[view] * trust[slot] * (own - other)
    prior, news = 0.999 * state.belief * math.tanh(flow / 2), 0.999 * math.tanh(evidence / 2)
    state.belief = (prior + news) / (1 + prior * news)
    _learn(state, embeddings, trust)
    return 0.5 + 0.5 * math.tanh(t[8] * math.atanh(state.belief))
