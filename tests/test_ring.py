"""The native callback and its rings, driven as a device would drive them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_asa.live.ring import Rings, duplex, native_callback
from tests.helpers import noise

RATE = 8_000


@pytest.fixture(scope="module")
def callback():
    return native_callback(duplex)


def drive(callback, rings, audio, sizes, stalled=lambda block: False, flags=0):
    """The worker plays each sample on two outputs, the second inverted."""
    played, start = np.full((len(audio), 2), np.nan, np.float32), 0
    for block, size in enumerate(sizes):
        heard, out = audio[start : start + size], played[start : start + size]
        callback.ctypes(heard.ctypes.data, out.ctypes.data, len(heard), None, flags, rings.address)
        start += size
        while not stalled(block) and len(pending := rings.pending(88)):
            rings.commit(pending * np.float32([1, -1]))
    return played[:start]


@given(sizes=st.lists(st.integers(1, 128), min_size=1, max_size=9), delay=st.integers(128, 900))
def test_audio_comes_back_exactly_and_late_by_the_delay(callback, sizes, delay):
    sizes = [128, *sizes] * (25_000 // (128 + sum(sizes)))  # more than once around the rings
    audio, rings = noise(sum(sizes)), Rings(RATE, 1, 2, delay)
    played = drive(callback, rings, audio, sizes)
    expected = np.pad(audio, (delay, 0))[: len(audio)]
    assert np.array_equal(played, np.stack([expected, -expected], axis=1))
    assert rings.counters()[1:3] == (0, 0)


def test_a_ring_shorter_than_the_devices_block_grows_to_it(callback):
    audio, rings = noise(4_096), Rings(RATE, 1, 2, 100)
    played = drive(callback, rings, audio, [512] * 8)
    assert rings.counters() == (4_096, 0, 0, 512)
    assert np.array_equal(played[512:, 0], audio[:-512])


@pytest.mark.parametrize("stall_blocks", [4, 25, 600])
def test_stalls_are_faded_and_counted_and_leave_the_delay_alone(callback, stall_blocks):
    period = stall_blocks + 10
    audio = np.linspace(0.5, 1, 64 * 5 * period, dtype=np.float32)
    rings = Rings(RATE, 1, 2, 128)
    sizes = [64] * (5 * period)
    played = drive(callback, rings, audio, sizes, lambda b: 5 <= b % period < 5 + stall_blocks)[
        :, 0
    ]
    assert rings.counters().gaps == 5
    assert abs(np.diff(played[128:])).max() < 0.25
    assert np.array_equal(played[-64:], audio[-192:-128])


def test_the_drivers_own_dropouts_are_counted(callback):
    rings = Rings(RATE, 1, 2, 128)
    drive(callback, rings, noise(256), [64] * 4, flags=4)
    assert rings.counters().xruns == 3  # some drivers flag their first block as a rule
