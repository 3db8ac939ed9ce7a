"""The two ways from a device to the processor and back."""

import threading
import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from stream_asa.dsp.arrays import Floats
from stream_asa.live.devices import portaudio
from stream_asa.live.processor import Processor
from stream_asa.live.ring import Rings, native_callback

_WORKER_BLOCK_S = 0.011
_POLL_S = 0.001  # the callback cannot wake the worker in a way that every system has


class Counters(NamedTuple):
    frames: int
    dropouts: int
    ring_samples: int


class Transport(ABC):
    """Owns an open PortAudio stream."""

    stream: Any
    fault: Exception | None = None
    """What stopped the audio thread, if anything has."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def counters(self) -> Counters: ...


class Direct(Transport):
    """Processes inside the callback: no added delay, and no slack."""

    def __init__(self, processor: Processor, options: dict[str, Any]) -> None:
        self._processor = processor
        self._frames = self._dropouts = 0
        self.stream = portaudio().Stream(callback=self._callback, **options)

    def start(self) -> None:
        self.stream.start()

    def counters(self) -> Counters:
        return Counters(self._frames, self._dropouts, 0)

    def _callback(self, heard: Floats, played: Floats, frames: int, _: Any, xrun: Any) -> None:
        try:
            played[:] = self._processor.process(heard)
        except Exception as error:
            played[:] = 0
            self.fault = error
        self._dropouts += bool(xrun) and self._frames > 0
        self._frames += frames


class Buffered(Transport):
    """A native callback that only copies, and a worker thread behind the rings."""

    def __init__(self, processor: Processor, options: dict[str, Any], delay_samples: int) -> None:
        self._processor = processor
        self._rings = Rings(processor.rate_hz, processor.inputs, processor.outputs, delay_samples)
        self._callback = native_callback()
        sounddevice = portaudio()
        userdata = sounddevice._ffi.cast("void*", self._rings.address)
        self.stream = sounddevice._StreamBase(
            "duplex", callback=self._callback.address, userdata=userdata, **options
        )

    def start(self) -> None:
        threading.Thread(target=self._work, name="worker", daemon=True).start()
        self.stream.start()

    def counters(self) -> Counters:
        return Counters(self._rings.captured, self._rings.dropouts, self._rings.delay_samples)

    def _work(self) -> None:
        most_frames = round(_WORKER_BLOCK_S * self._processor.rate_hz)
        try:
            while True:
                if len(heard := self._rings.pending(most_frames)):
                    self._rings.commit(self._processor.process(heard))
                else:
                    time.sleep(_POLL_S)
        except Exception as error:
            self.fault = error
