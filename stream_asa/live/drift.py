"""Callbacks for an input and an output that each have a clock of their own.

The chain runs on the input's clock. The output reads the ring between the samples, a little faster
or slower so as to stay the same way behind.
"""

import math
from typing import Any

import numba
import numpy as np

from stream_asa.dsp.arrays import Doubles, Ints
from stream_asa.dsp.jit import kernel
from stream_asa.dsp.resampling import windowed_sinc
from stream_asa.live import ring
from stream_asa.live.ring import Rings, capture, conceal, load, pointer

_PHASES, _TAPS = 256, 32
_BAND = 0.92
# A critically damped loop, slow enough that the pitch wanders by no more than a cent or two.
_GAIN_PER_S, _SMOOTHING_S, _MAX_CORRECTION = 0.15, 1.0, 0.005

_RATIO, _RATE, _ASKED, _TABLE, _REACH, _OUT_BLOCK, _POSITION, _ERROR, _DRIFT, _TARGET = range(10)
_STALLED_AT, _IS_LOCKED, _SLOTS = range(10, 13)


class Drift:
    """What `play` needs beside the rings."""

    def __init__(self, rings: Rings, input_hz: int, output_hz: int, is_one_clock: bool) -> None:
        """If it seems to be one clock, samples pass untouched until a drift shows."""
        ratio = input_hz / output_hz
        reach = math.ceil(_TAPS / 2 * max(ratio, 1))
        distances = np.arange(1 - reach, reach + 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
        self._table = windowed_sinc(distances, reach, 1 if is_one_clock else _BAND / max(ratio, 1))
        self._state = state = np.zeros(_SLOTS)
        state[[_RATIO, _RATE, _REACH]] = ratio, input_hz, reach
        state[_IS_LOCKED] = is_one_clock
        state[_ASKED] = rings.header[ring.DELAY]
        state.view(np.int64)[_TABLE] = self._table.ctypes.data
        rings.header[ring.DRIFT] = state.ctypes.data


@kernel
def _steer(header: Ints, state: Doubles, frames: int, captured: int) -> tuple[float, bool]:
    """Returns the step from one output sample to the next, and whether it had to jump."""
    block, span = header[ring.BLOCK], frames * state[_RATIO]
    state[_OUT_BLOCK] = max(state[_OUT_BLOCK], span)
    target = np.ceil(max(state[_ASKED], block) + block / 2 + state[_OUT_BLOCK] + state[_REACH])
    error = captured - state[_POSITION] - target
    has_jumped = target != state[_TARGET] or abs(error) > target
    if has_jumped:  # at the start, or after a device has stalled
        state[_POSITION], state[_TARGET], state[_ERROR], error = captured - target, target, 0, 0.0
        header[ring.DELAY] = round(target)
    elapsed_s = span / state[_RATE]
    state[_ERROR] += min(elapsed_s / _SMOOTHING_S, 1) * (error / state[_RATE] - state[_ERROR])
    if state[_IS_LOCKED] and abs(state[_ERROR]) * state[_RATE] < target / 2:
        return 1.0, has_jumped
    state[_IS_LOCKED] = False
    drift = state[_DRIFT] + _GAIN_PER_S**2 / 4 * elapsed_s * state[_ERROR]
    state[_DRIFT] = min(max(drift, -_MAX_CORRECTION), _MAX_CORRECTION)
    correction = min(max(drift + _GAIN_PER_S * state[_ERROR], -_MAX_CORRECTION), _MAX_CORRECTION)
    return state[_RATIO] * (1 + correction), has_jumped


def record(input_: Any, output: Any, count: int, time: Any, flags: int, shared: Any) -> int:
    capture(numba.carray(shared, ring.SLOTS, np.int64), input_, int(np.int64(count)), flags)
    return 0


def play(input_: Any, output: Any, count: int, time: Any, flags: int, shared: Any) -> int:
    header, frames = numba.carray(shared, ring.SLOTS, np.int64), int(np.int64(count))
    state = numba.carray(pointer(header[ring.DRIFT]), _SLOTS, np.float64)
    capacity, outputs, reach = header[ring.CAPACITY], header[ring.OUTPUTS], int(state[_REACH])
    table_at = numba.carray(pointer(header[ring.DRIFT]), _SLOTS, np.int64)[_TABLE]
    table = numba.carray(pointer(table_at), (_PHASES + 1, 2 * reach), np.float32)
    source = numba.carray(pointer(header[ring.OUTPUT_RING]), (capacity, outputs), np.float32)
    played = numba.carray(output, (frames, outputs), np.float32)

    captured, has_begun = load(header, ring.CAPTURED), state[_POSITION] > 0
    step, has_jumped = _steer(header, state, frames, captured)
    rendered, valid_from = load(header, ring.RENDERED), load(header, ring.VALID_FROM)
    # An input that has stopped must not be played over and over.
    if has_jumped and captured == header[ring.PLAYED]:
        state[_STALLED_AT] = captured
    valid_from = max(valid_from, int(state[_STALLED_AT]))
    for i in range(frames):
        whole = math.floor(state[_POSITION])
        place, first = (state[_POSITION] - whole) * _PHASES, whole + 1 - reach
        phase, part = int(place), np.float32(place - int(place))
        ready = valid_from <= first and first + 2 * reach <= rendered
        for channel in range(outputs):
            played[i, channel] = 0
        row = first % capacity
        for tap in range(2 * reach * ready):
            weight = table[phase, tap] + part * (table[phase + 1, tap] - table[phase, tap])
            for channel in range(outputs):
                played[i, channel] += weight * source[row, channel]
            row = row + 1 if row + 1 < capacity else 0
        for channel in range(outputs):  # between the samples, a limited signal can overshoot
            played[i, channel] = min(max(played[i, channel], -1), 1)
        is_late = (has_jumped and i == 0) or not ready
        conceal(header, played[i], is_late and has_begun and first >= 0)
        header[ring.PRESENCE] *= ready and has_begun
        state[_POSITION] += step
    if captured == state[_STALLED_AT]:
        state[_TARGET] = 0  # so that it starts afresh with the input
    header[ring.OUTPUT_XRUNS] += has_begun and (flags & ring.XRUN_FLAGS) != 0
    header[ring.PLAYED] = captured
    return 0
