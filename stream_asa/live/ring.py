"""The two rings between the device and the worker, and the native callback that feeds them.

Both rings are indexed by one count of frames. The callback stores input at `captured` and plays
what the worker made of the input `delay` frames before. Late audio is never played, so the delay
cannot grow.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from stream_asa.dsp.arrays import Floats, Ints
from stream_asa.dsp.jit import c_function, kernel
from stream_asa.live.messages import Counters

XRUN_FLAGS = 0xF  # PortAudio's input and output underflow and overflow
_FADE_S = 0.003
_MAX_CALLBACK_S = 1.0

# Slots of the header that the callbacks and the worker share.
INPUTS, OUTPUTS, CAPACITY, FADE, INPUT_RING, OUTPUT_RING, HELD, DRIFT = range(8)
CAPTURED, BLOCK, INPUT_XRUNS = range(8, 11)  # written as audio is captured
PLAYED, DELAY, GAPS, OUTPUT_XRUNS, PRESENCE, IN_GAP = range(11, 17)  # as it is played
RENDERED, VALID_FROM = range(17, 19)  # by the worker
SLOTS = 19


class Rings:
    """The worker's side."""

    def __init__(self, rate_hz: int, inputs: int, outputs: int, delay_samples: int) -> None:
        capacity = 2 * (delay_samples + round(_MAX_CALLBACK_S * rate_hz))
        # Filled, not just reserved, so that the callback meets no page faults.
        self._input = np.full((capacity, inputs), 0, np.float32)
        self._output = np.full((capacity, outputs), 0, np.float32)
        self._held = np.zeros((2, outputs), np.float32)
        self.header = header = np.zeros(SLOTS, np.int64)
        header[[INPUTS, OUTPUTS, CAPACITY, DELAY]] = inputs, outputs, capacity, delay_samples
        header[[FADE, PRESENCE]] = round(_FADE_S * rate_hz)
        buffers = self._input, self._output, self._held
        header[[INPUT_RING, OUTPUT_RING, HELD]] = [b.ctypes.data for b in buffers]
        self.address = header.ctypes.data
        self._done = 0
        self.commit(self._output[:0])
        self.pending(0)  # both compile now

    def counters(self) -> Counters:
        header = self.header.tolist()
        xruns = header[INPUT_XRUNS] + header[OUTPUT_XRUNS]
        return Counters(header[PLAYED], header[GAPS], xruns, header[DELAY])

    def pending(self, most_frames: int, on_skip: Callable[[Floats], None] | None = None) -> Floats:
        """Input to process next. After a stall, input whose turn has passed is skipped."""
        captured, delay = _read(self.header, CAPTURED), int(self.header[DELAY])
        if captured - self._done > delay + 4 * most_frames:
            first = max(self._done, captured - len(self._input) // 2)
            self._done = captured - delay
            _write(self.header, VALID_FROM, self._done)
            if on_skip:
                on_skip(self._input.take(np.arange(first, self._done), axis=0, mode="wrap"))
        start = self._done % len(self._input)
        return self._input[start : start + min(captured - self._done, most_frames)]

    def commit(self, rendered: Floats) -> None:
        """Hand over the output for what `pending` last returned."""
        start = self._done % len(self._output)
        self._output[start : start + len(rendered)] = rendered
        self._done += len(rendered)
        _write(self.header, RENDERED, self._done)


def _slot_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


# Acquire and release keep the audio and its counter in order on Arm too.
def _load_acquire(_: Any, header: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _slot_pointer(context, builder, signature, arguments)
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(header, types.int64), generate


def _store_release(_: Any, header: Any, slot: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _slot_pointer(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], pointer, "release", 8)

    return types.void(header, types.int64, types.int64), generate


def _pointer_from(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


load, _store, pointer = map(intrinsic, (_load_acquire, _store_release, _pointer_from))


@kernel
def _read(header: Ints, slot: int) -> Any:
    return load(header, slot)


@kernel
def _write(header: Ints, slot: int, value: int) -> None:
    _store(header, slot, value)


@kernel
def capture(header: Ints, input_: Any, frames: int, flags: int) -> None:
    capacity, inputs, now = header[CAPACITY], header[INPUTS], header[CAPTURED]
    heard = numba.carray(input_, (frames, inputs), np.float32)
    ring = numba.carray(pointer(header[INPUT_RING]), (capacity, inputs), np.float32)
    for i in range(frames):
        for channel in range(inputs):
            ring[(now + i) % capacity, channel] = heard[i, channel]
    header[BLOCK] = max(header[BLOCK], frames)
    header[INPUT_XRUNS] += now > 0 and (flags & XRUN_FLAGS) != 0
    _store(header, CAPTURED, now + frames)


@kernel
def conceal(header: Ints, frame: Floats, is_late: bool) -> None:
    """In place. In a gap the last sample dies away, and then the sound fades back in over it."""
    held, fade = numba.carray(pointer(header[HELD]), (2, frame.size), np.float32), header[FADE]
    last, dying = held[0], held[1]
    if is_late and not header[IN_GAP]:
        header[GAPS] += 1
        header[PRESENCE] = 0
        for channel in range(frame.size):
            dying[channel] = last[channel]
    header[IN_GAP], header[PRESENCE] = is_late, min(header[PRESENCE] + (not is_late), fade)
    presence = np.float32(header[PRESENCE] / fade)
    for channel in range(frame.size):
        dying[channel] *= 1 - 5 / fade if abs(dying[channel]) > 1e-9 else 0
        frame[channel] = last[channel] = presence * frame[channel] + (1 - presence) * dying[channel]


def duplex(input_: Any, output: Any, count: int, time: Any, flags: int, shared: Any) -> int:
    header, frames = numba.carray(shared, SLOTS, np.int64), int(np.int64(count))
    capacity, outputs, now = header[CAPACITY], header[OUTPUTS], header[CAPTURED]
    played = numba.carray(output, (frames, outputs), np.float32)
    ring = numba.carray(pointer(header[OUTPUT_RING]), (capacity, outputs), np.float32)
    # With a delay shorter than the device's block, no output could ever be on time.
    header[DELAY] = max(header[DELAY], frames)
    rendered, valid_from = load(header, RENDERED), load(header, VALID_FROM)
    for i in range(frames):
        due = now + i - header[DELAY]
        ready = valid_from <= due < rendered
        for channel in range(outputs):
            played[i, channel] = ring[due % capacity, channel] if ready else np.float32(0)
        conceal(header, played[i], due >= 0 and not ready)
    header[PLAYED] += frames
    capture(header, input_, frames, flags)
    return 0


@cache
def native_callback(function: Callable[..., int]) -> Any:
    """As a C function for PortAudio's thread, which never enters Python.

    Its user data is `Rings.address`.
    """
    address, ulong = types.voidptr, types.ulong
    signature = types.intc(address, address, ulong, address, ulong, address)
    return c_function(function, signature)
