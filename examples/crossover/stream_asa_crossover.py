"""An example plugin: two streams, below and above a frequency that a knob can move."""

import numpy as np

from stream_asa.plugin import Frame, Framing, Plugin, PluginSettings, parameter


class CrossoverSettings(PluginSettings):
    at_hz: float = parameter(
        800, "Where the streams cross.", low=50, high=8000, unit="Hz", live=True
    )


class Crossover(Plugin):
    """Splits its input into low and high."""

    settings_type = CrossoverSettings
    settings: CrossoverSettings
    streams = ("low", "high")

    def prepare(self, framing: Framing, seed: int) -> None:
        self._bin_hz = framing.bin_hz
        self._masks = np.zeros((2, framing.bins), np.complex64)

    def process(self, frame: Frame) -> None:
        self._masks[0] = 1 / (1 + (self._bin_hz / self.settings.at_hz) ** 8)
        self._masks[1] = 1 - self._masks[0]
        frame.masks = self._masks
