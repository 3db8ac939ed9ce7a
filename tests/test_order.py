"""The talker slots are kept in order, whatever order the network gives them in."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_asa.plugins.detector.layout import VIEW_DECAYS, VIEW_SIZE
from stream_asa.plugins.detector.order import ORDER, follow

ROWS = 1 + 2 * len(VIEW_DECAYS)


@numba.njit
def chances(orders, hops):
    return [follow(orders[0], views) for views in hops]


def described(voice, rng):
    """Every row is the voice's vector with some noise. Only the flow and the keys have a last."""
    rows = np.ones((ROWS, VIEW_SIZE + 1), np.float32)
    rows[:, :-1] = voice + 0.2 * rng.standard_normal((ROWS, VIEW_SIZE))
    rows[1::2, -1] = 0
    return rows


@given(st.integers(0, 2**32 - 1), st.integers(0, 5000))
def test_two_voices_keep_their_slots_through_swaps_and_any_pause(seed, pause_hops):
    rng = np.random.default_rng(seed)
    voices = 2 * np.linalg.qr(rng.standard_normal((VIEW_SIZE, 2)))[0].T
    hops = np.array([[described(voice, rng) for voice in voices] for _ in range(200)])
    hops[:20, 1] = 0  # the first to speak takes the first slot
    swapped = rng.random(len(hops)) < 0.5
    hops[swapped] = hops[swapped, ::-1]
    heard = np.insert(hops, [100] * pause_hops, 0, axis=0)
    found = np.delete(chances(np.zeros(1, ORDER), heard), range(100, 100 + pause_hops))
    assert np.array_equal(found < 0.5, swapped)
