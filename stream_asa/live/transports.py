"""The ways from a device to the processor and back."""

import gc
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stream_asa.dsp.arrays import Floats
from stream_asa.live import drift
from stream_asa.live.devices import Device, portaudio
from stream_asa.live.messages import Counters, Pairing
from stream_asa.live.priority import real_time_for_new_threads
from stream_asa.live.processor import Processor
from stream_asa.live.ring import Rings, duplex, native_callback

_WORKER_BLOCK_S = 0.011
_POLL_S = 0.001  # the callback cannot wake the worker in a way that every system has


class Transport(ABC):
    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._streams: list[Any] = []
        self._worker: threading.Thread | None = None
        self._is_running, self.is_real_time = True, False
        self.fault: Exception | None = None
        """What stopped the audio thread, if anything has."""

    @abstractmethod
    def counters(self) -> Counters: ...

    def is_active(self) -> bool:
        return all(stream.active for stream in self._streams)

    def device_delay_s(self) -> tuple[float, float]:
        delays = [stream.latency for stream in self._streams] or [0.0, 0.0]
        heard_s, played_s = delays[0] if len(delays) == 1 else delays
        return heard_s, played_s

    def start(self) -> None:
        gc.collect()
        gc.freeze()  # later collections then take a fraction of a millisecond
        sys.setswitchinterval(0.0002)
        with real_time_for_new_threads() as granted:
            if self._worker:
                self._worker.start()
                self.is_real_time = granted
            for stream in self._streams:
                stream.start()

    def close(self) -> None:
        for stream in self._streams:
            stream.stop()
            stream.close()
        self._is_running = False
        if self._worker and self._worker.is_alive():
            self._worker.join()

    def _repeat(self, step: Callable[[], None]) -> None:
        def work() -> None:
            try:
                while self._is_running:
                    step()
            except Exception as error:
                self.fault = error

        self._worker = threading.Thread(target=work, name="worker", daemon=True)


def _options(device: Device, latency: float | str) -> dict[str, Any]:
    # Otherwise WASAPI takes only the rate and the channels of the system's mixer.
    converts = portaudio().WasapiSettings(auto_convert=True) if device.is_on("WASAPI") else None
    return {
        "extra_settings": converts,
        "dtype": "float32",
        "blocksize": 0,  # any other value makes PortAudio add a block of delay
        "latency": latency,
        "dither_off": True,  # unused outputs stay exactly zero
    }


def _duplex_options(processor: Processor, pairing: Pairing, latency: float | str) -> dict[str, Any]:
    return _options(pairing.output, latency) | {
        "device": (pairing.microphone.index, pairing.output.index),
        "channels": (processor.inputs, processor.outputs),
        "samplerate": pairing.rate_hz,
    }


class Direct(Transport):
    """Processes inside the callback: no added delay, and no slack."""

    def __init__(self, processor: Processor, pairing: Pairing, latency: float | str) -> None:
        super().__init__(processor)
        self._frames = self._xruns = 0
        options = _duplex_options(processor, pairing, latency)
        self._streams = [portaudio().Stream(callback=self._callback, **options)]

    def counters(self) -> Counters:
        return Counters(self._frames, 0, self._xruns, 0)

    def _callback(self, heard: Floats, played: Floats, frames: int, _: Any, xrun: Any) -> None:
        try:
            played[:] = self._processor.process(heard)
        except Exception as error:
            played[:] = 0
            self.fault = error
        self._xruns += bool(xrun) and self._frames > 0
        self._frames += frames


class _Ringed(Transport):
    """Native callbacks that only copy, and a worker thread behind the rings."""

    def __init__(self, processor: Processor, delay_samples: int) -> None:
        super().__init__(processor)
        self._rings = Rings(processor.rate_hz, processor.inputs, processor.outputs, delay_samples)
        self._most_frames = round(_WORKER_BLOCK_S * processor.rate_hz)
        self._repeat(self._work)

    def counters(self) -> Counters:
        return self._rings.counters()

    def _open(self, kind: str, callback: Any, options: dict[str, Any]) -> None:
        sounddevice, address = portaudio(), native_callback(callback).address
        userdata = sounddevice._ffi.cast("void*", self._rings.address)
        try:
            stream = sounddevice._StreamBase(kind, callback=address, userdata=userdata, **options)
        except sounddevice.PortAudioError:
            self.close()
            raise
        self._streams.append(stream)

    def _work(self) -> None:
        if len(heard := self._rings.pending(self._most_frames, self._processor.skip)):
            self._rings.commit(self._processor.process(heard))
        else:
            time.sleep(_POLL_S)


class Buffered(_Ringed):
    def __init__(
        self, processor: Processor, pairing: Pairing, latency: float | str, delay_samples: int
    ) -> None:
        super().__init__(processor, delay_samples)
        self._open("duplex", duplex, _duplex_options(processor, pairing, latency))


class Bridged(_Ringed):
    """A stream for the input and one for the output, each on its own clock and at its own rate."""

    def __init__(
        self, processor: Processor, pairing: Pairing, latency: float | str, delay_samples: int
    ) -> None:
        super().__init__(processor, delay_samples)
        microphone, output = pairing.microphone, pairing.output
        is_one_clock = microphone == output and microphone.is_plug
        output_hz = pairing.rate_hz if microphone == output else output.rate_hz
        self._drift = drift.Drift(self._rings, pairing.rate_hz, output_hz, is_one_clock)
        for kind, callback, device, channels, rate_hz in (
            ("input", drift.record, microphone, processor.inputs, pairing.rate_hz),
            ("output", drift.play, output, processor.outputs, output_hz),
        ):
            own = {"device": device.index, "channels": channels, "samplerate": rate_hz}
            self._open(kind, callback, _options(device, latency) | own)


class Looped(Transport):
    """A mono recording, over and over, by the system's clock."""

    def __init__(self, processor: Processor, path: Path) -> None:
        import soundfile

        super().__init__(processor)
        self._audio = soundfile.read(path, dtype="float32", always_2d=True)[0]
        self._frames, self._due_s = 0, 0.0
        self._repeat(self._work)

    def counters(self) -> Counters:
        return Counters(self._frames, 0, 0, 0)

    def _work(self) -> None:
        rate_hz, start = self._processor.rate_hz, self._frames % len(self._audio)
        block = self._audio[start : start + round(_WORKER_BLOCK_S * rate_hz)]
        self._processor.process(block)
        self._frames += len(block)
        now_s = time.monotonic()
        self._due_s = max(self._due_s, now_s - 0.1) + len(block) / rate_hz
        time.sleep(max(self._due_s - now_s, 0))
