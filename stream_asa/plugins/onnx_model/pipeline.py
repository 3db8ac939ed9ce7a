"""Takes a hop of audio through a model's frames, stages and overlap-add."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from stream_asa.dsp.arrays import Doubles, Floats
from stream_asa.dsp.jit import kernel
from stream_asa.plugins.onnx_model.binding import Array, BoundStage
from stream_asa.plugins.onnx_model.description import Description, WindowShape


def _window(shape: WindowShape, length: int) -> Doubles:
    """Periodic, as in the libraries that models are trained with."""
    hann = np.sin(np.pi * np.arange(length) / length) ** 2
    vorbis = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2)
    shapes = {"hann": hann, "sqrt_hann": hann**0.5, "hamming": 0.08 + 0.92 * hann, "vorbis": vorbis}
    return np.asarray(shapes.get(shape, np.ones(length)))


class Pipeline:
    def __init__(self, model: Description, stages: Sequence[BoundStage]) -> None:
        self._stages, self._length, self._scale = stages, model.window, np.float32(model.scale)
        analysis = _window(model.analysis_window, model.window)
        synthesis = _window(model.synthesis_window or model.analysis_window, model.window)
        if model.overlap_add == "normalised":
            phase = np.arange(model.window) % model.hop
            synthesis = synthesis / np.bincount(phase, analysis * synthesis)[phase].clip(1e-8)
        self._analysis = (analysis * model.scale).astype(np.float32)
        self._synthesis = (synthesis / model.scale).astype(np.float32)
        self._samples = np.zeros(model.window, np.float32)
        self._frame = np.zeros((1, model.window), np.float32)
        self._overlap = np.zeros((len(model.streams), model.window), np.float32)

    def reset(self) -> None:
        self._samples[:] = self._overlap[:] = 0
        for stage in self._stages:
            stage.reset()

    def process(self, hop: Floats, out: Floats) -> None:
        signal: Array = self._frame
        if self._stages[0].takes == "hop":
            signal = hop * self._scale
        else:
            _slide(hop, self._samples, self._analysis, self._frame[0])
        for stage in self._stages:
            signal = self._through(stage, signal)
        if stage.gives == "hop":
            np.divide(signal, self._scale, out=out)
        else:
            frames = self._in_time(signal).astype(np.float32, copy=False)
            _overlap_add(frames, self._synthesis, self._overlap, out)

    def _through(self, stage: BoundStage, signal: Array) -> Array:
        """A signal is a spectrum if it is complex."""
        if stage.takes in ("hop", "window"):
            stage.input[...] = signal = self._in_time(signal)
        elif stage.takes == "magnitude":
            np.abs(signal := self._in_frequency(signal), out=stage.input)
        else:
            signal = self._in_frequency(signal)
            stage.input[..., 0], stage.input[..., 1] = signal.real, signal.imag
        stage.run()
        result = stage.output
        if result.ndim == 3:
            result = np.ascontiguousarray(result, np.float32).view(np.complex64)[..., 0]
        if stage.gives == "mask":
            result = result * self._in_frequency(signal)
        elif stage.gives == "magnitude":
            signal = self._in_frequency(signal)
            result = result * signal / (abs(signal) + np.float32(1e-12))
        return result

    def _in_time(self, signal: Array) -> Array:
        return fft.irfft(signal, self._length) if signal.dtype.kind == "c" else signal

    def _in_frequency(self, signal: Array) -> Array:
        return signal if signal.dtype.kind == "c" else fft.rfft(signal)


@kernel
def _slide(hop: Floats, samples: Floats, window: Floats, out: Floats) -> None:
    kept = samples.size - hop.size
    for i in range(samples.size):
        samples[i] = samples[i + hop.size] if i < kept else hop[i - kept]
        out[i] = samples[i] * window[i]


@kernel
def _overlap_add(frames: Floats, window: Floats, overlap: Floats, out: Floats) -> None:
    hop = out.shape[1]
    for row in range(out.shape[0]):
        for i in range(window.size):
            total = overlap[row, i] + frames[row, i] * window[i]
            overlap[row, i] = 0
            if i < hop:
                out[row, i] = total
            else:
                overlap[row, i - hop] = total
