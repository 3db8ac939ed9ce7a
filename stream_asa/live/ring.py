"""The two rings between the device and the worker, and the native callback that feeds them.

Both rings are indexed by one count of frames. The callback stores input at `captured` and plays
what the worker made of the input `delay` frames before. Late audio is never played, so the delay
cannot grow.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from stream_asa.dsp.arrays import Floats, Ints
from stream_asa.dsp.jit import cached, kernel

XRUN_FLAGS = 0xF  # PortAudio's input and output underflow and overflow
_FADE_S = 0.003
_MAX_CALLBACK_S = 1.0

# Slots of the header that the callback and the worker share.
_INPUTS, _OUTPUTS, _CAPACITY, _FADE, _INPUT_RING, _OUTPUT_RING, _HELD = range(7)
_CAPTURED, _DELAY, _DROPOUTS, _PRESENCE, _IN_GAP = range(7, 12)  # written by the callback
_RENDERED, _VALID_FROM = range(12, 14)  # written by the worker


class Rings:
    """The worker's side."""

    def __init__(self, rate_hz: int, inputs: int, outputs: int, delay_samples: int) -> None:
        capacity = 2 * (delay_samples + round(_MAX_CALLBACK_S * rate_hz))
        # Filled, not just reserved, so that the callback meets no page faults.
        self._input = np.full((capacity, inputs), 0, np.float32)
        self._output = np.full((capacity, outputs), 0, np.float32)
        self._held = np.zeros((2, outputs), np.float32)
        self._header = header = np.zeros(_VALID_FROM + 1, np.int64)
        header[[_INPUTS, _OUTPUTS, _CAPACITY, _DELAY]] = inputs, outputs, capacity, delay_samples
        header[[_FADE, _PRESENCE]] = round(_FADE_S * rate_hz)
        buffers = self._input, self._output, self._held
        header[[_INPUT_RING, _OUTPUT_RING, _HELD]] = [b.ctypes.data for b in buffers]
        self.address = header.ctypes.data
        self._done = 0
        self.commit(self._output[:0])
        self.pending(0)  # both compile now

    @property
    def captured(self) -> int:
        return int(_read(self._header, _CAPTURED))

    @property
    def delay_samples(self) -> int:
        return int(self._header[_DELAY])

    @property
    def dropouts(self) -> int:
        return int(self._header[_DROPOUTS])

    def pending(self, most_frames: int) -> Floats:
        """Input to process next. After a stall, input whose turn has passed is skipped."""
        captured = self.captured
        if captured - self._done > self.delay_samples + 4 * most_frames:
            self._done = captured - self.delay_samples
            _write(self._header, _VALID_FROM, self._done)
        start = self._done % len(self._input)
        return self._input[start : start + min(captured - self._done, most_frames)]

    def commit(self, rendered: Floats) -> None:
        """Hand over the output for what `pending` last returned."""
        start = self._done % len(self._output)
        self._output[start : start + len(rendered)] = rendered
        self._done += len(rendered)
        _write(self._header, _RENDERED, self._done)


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


_load, _store, _pointer = map(intrinsic, (_load_acquire, _store_release, _pointer_from))


@kernel
def _read(header: Ints, slot: int) -> Any:
    return _load(header, slot)


@kernel
def _write(header: Ints, slot: int, value: int) -> None:
    _store(header, slot, value)


def _callback(input_: Any, output: Any, count: int, time: Any, flags: int, shared: Any) -> int:
    """PortAudio's thread: only copies, and never enters Python."""
    header = numba.carray(shared, _VALID_FROM + 1, np.int64)
    frames, capacity, fade = np.int64(count), header[_CAPACITY], header[_FADE]
    inputs, outputs, now = header[_INPUTS], header[_OUTPUTS], header[_CAPTURED]
    heard = numba.carray(input_, (frames, inputs), np.float32)
    played = numba.carray(output, (frames, outputs), np.float32)
    input_ring = numba.carray(_pointer(header[_INPUT_RING]), (capacity, inputs), np.float32)
    output_ring = numba.carray(_pointer(header[_OUTPUT_RING]), (capacity, outputs), np.float32)
    held = numba.carray(_pointer(header[_HELD]), (2, outputs), np.float32)
    last, dying = held[0], held[1]

    # With a delay shorter than the device's block, no output could ever be on time.
    header[_DELAY] = max(header[_DELAY], frames)
    rendered, valid_from = _load(header, _RENDERED), _load(header, _VALID_FROM)
    damaged = now > 0 and (flags & XRUN_FLAGS) != 0
    for i in range(frames):
        for channel in range(inputs):
            input_ring[(now + i) % capacity, channel] = heard[i, channel]
        due = now + i - header[_DELAY]
        ready = valid_from <= due < rendered
        if due >= 0 and not ready and not header[_IN_GAP]:
            damaged = True
            header[_PRESENCE] = 0
            for channel in range(outputs):
                dying[channel] = last[channel]
        header[_IN_GAP] = due >= 0 and not ready
        header[_PRESENCE] = min(header[_PRESENCE] + ready, fade)
        # In a gap the last sample dies away, and afterwards the sound fades back in over it.
        presence = np.float32(header[_PRESENCE] / fade)
        for channel in range(outputs):
            fresh = output_ring[due % capacity, channel] if ready else np.float32(0)
            dying[channel] *= 1 - 5 / fade if abs(dying[channel]) > 1e-9 else 0
            last[channel] = presence * fresh + (1 - presence) * dying[channel]
            played[i, channel] = last[channel]
    header[_DROPOUTS] += damaged
    _store(header, _CAPTURED, now + frames)
    return 0


def native_callback() -> Any:
    """A C function of PortAudio's callback type. Its user data is `Rings.address`."""
    pointer, ulong = types.voidptr, types.ulong
    signature = types.intc(pointer, pointer, ulong, pointer, ulong, pointer)
    return cached(
        lambda **options: numba.cfunc(signature, **options), _callback, error_model="numpy"
    )
