"""The work done on each block of live audio, with its meters."""

import time

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.mixing import raise_peaks
from stream_asa.engine.frame import Frame
from stream_asa.engine.mixer import Mixer
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.scene_report import Occupant
from stream_asa.presets.schema import Preset


class Readings:
    def __init__(self, streams: int, inputs: int) -> None:
        self.stream_peaks = np.zeros(streams, np.float32)
        self.input_peaks = np.zeros(inputs, np.float32)
        self.busy_s = 0.0
        self.frames = 0


class Processor:
    def __init__(self, preset: Preset, rate_hz: int, inputs: int, gains: Floats) -> None:
        self.rate_hz, self.inputs, self.outputs = rate_hz, inputs, len(gains)
        self._channel = preset.audio.input_channel - 1
        self._splitter = Splitter(preset.plugins(), rate_hz, preset.seed)
        self.mixer = Mixer(gains, rate_hz, self._splitter.latency_samples)
        self._readings = Readings(len(self._splitter.streams), inputs)
        self.occupants: dict[str, Occupant] = {}
        self._splitter.watch(self._note_occupants)

    def _note_occupants(self, frame: Frame) -> None:
        self.occupants = frame.published.get("occupants", self.occupants)

    @classmethod
    def warmed(cls, preset: Preset, rate_hz: int, inputs: int, gains: Floats) -> "Processor":
        """Compiles on a throwaway twin, so that this one starts as a file's engine would."""
        twin = cls(preset, rate_hz, inputs, gains)
        twin.process(np.ones((rate_hz // 20, inputs), np.float32))
        return cls(preset, rate_hz, inputs, gains)

    def process(self, captured: Floats) -> Floats:
        """Takes (frames, inputs), returns (frames, outputs)."""
        started_s, readings = time.perf_counter(), self._readings
        channels = captured.T.copy()
        streams = self._splitter.process(channels[self._channel])
        out = self.mixer.process(streams)
        raise_peaks(channels, readings.input_peaks)
        raise_peaks(streams, readings.stream_peaks)
        readings.frames += len(captured)
        readings.busy_s += time.perf_counter() - started_s
        return out

    def take_readings(self) -> Readings:
        """Any thread: the readings since the last call."""
        taken, self._readings = self._readings, Readings(len(self._splitter.streams), self.inputs)
        return taken
