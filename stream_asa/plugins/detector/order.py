"""Keeps a sound in one slot of a pair, though the network may swap the two on any hop.

The hidden state is whether they are swapped. The `flow` descriptions say whether that has changed
since the last hop. The other views are held against what each slot has carried of late.
tools/training/order.py computes the same for whole clips.
"""

import math

import numpy as np

from stream_asa.dsp.arrays import Floats, Record
from stream_asa.dsp.jit import inlined_kernel
from stream_asa.plugins.detector.layout import MOST_LOG_ODDS, VIEW_DECAYS, VIEW_SIZE

_VIEWS = len(VIEW_DECAYS)
ORDER = np.dtype(
    [
        ("belief", "f8"),  # from 1, surely in order, to -1, surely swapped
        ("flow", "f4", VIEW_SIZE),  # the first slot's less the second's
        ("sums", "f4", (_VIEWS, 2, VIEW_SIZE)),
        ("amounts", "f4", (_VIEWS, 2)),
    ],
    align=True,
)


@inlined_kernel
def follow(order: Record, views: Floats) -> float:
    """Returns the chance that the slots are in order.

    views: (2 slots, flow and then each view's query and key, VIEW_SIZE + 1). A key's last value is
    its amount.
    """
    flow = evidence = 0.0
    for d in range(VIEW_SIZE):
        contrast = views[0, 0, d] - views[1, 0, d]
        flow, order.flow[d] = flow + contrast * order.flow[d], contrast
    for view in range(_VIEWS):
        sums, amounts, row = order.sums[view], order.amounts[view], 1 + 2 * view
        scale, other_scale = 1 / (amounts[0] + 1), 1 / (amounts[1] + 1)
        for d in range(VIEW_SIZE):
            apart = scale * sums[0, d] - other_scale * sums[1, d]
            evidence += (views[0, row, d] - views[1, row, d]) * apart
        evidence += (views[0, row, -1] - views[1, row, -1]) * (other_scale - scale)
    # The first voice takes the first slot.
    known = order.amounts[-1, 0] + order.amounts[-1, 1]
    evidence += (views[0, 0, -1] - views[1, 0, -1]) / (known + 1) ** 2
    prior = 2 * math.atanh(order.belief * math.tanh(flow / 2))
    order.belief = math.tanh(min(max(prior + evidence, -MOST_LOG_ODDS), MOST_LOG_ODDS) / 2)
    chance = (1 + order.belief) / 2
    for view in range(_VIEWS):
        sums, amounts, decay = order.sums[view], order.amounts[view], VIEW_DECAYS[view]
        for slot in range(2):
            own, other = views[slot, 2 + 2 * view], views[1 - slot, 2 + 2 * view]
            # The small constant keeps a long pause from making denormal numbers.
            for d in range(VIEW_SIZE):
                heard = chance * own[d] + (1 - chance) * other[d] + 1e-12
                sums[slot, d] = decay * sums[slot, d] + heard
            heard = chance * own[-1] + (1 - chance) * other[-1] + 1e-12
            amounts[slot] = decay * amounts[slot] + heard
    return float(chance)
