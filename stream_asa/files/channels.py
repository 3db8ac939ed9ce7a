"""The two ways to separate a recording's channels."""

from pathlib import Path

import numpy as np

from stream_asa.dsp.analysis import sane
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.splitter import Splitter
from stream_asa.files.reading import Recording, open_recording
from stream_asa.presets.schema import Preset


class Apart:
    """Each channel by itself, for streams whose names say what is in them."""

    def __init__(self, preset: Preset, recording: Recording) -> None:
        self.splitters = [
            Splitter(preset.plugins(), recording.rate_hz, preset.seed)
            for _ in range(recording.channels)
        ]

    def split(self, block: Floats) -> Floats:
        """Takes (frames, channels), returns (streams, frames, channels)."""
        channels = zip(self.splitters, block.T, strict=True)
        return np.stack([splitter.process(channel) for splitter, channel in channels], axis=-1)


class Together:
    """All by the masks of their downmix, so that a source has the same stream in each."""

    def __init__(self, preset: Preset, recording: Recording, source: Path) -> None:
        self.splitters = [
            Splitter(preset.plugins(), recording.rate_hz, preset.seed, recording.channels)
        ]
        self._weights = _downmix_weights(source)

    def split(self, block: Floats) -> Floats:
        blocks = np.vstack([sane(block) @ self._weights, block.T])
        return np.moveaxis(self.splitters[0].process_channels(blocks)[1:], 0, -1)


def _downmix_weights(source: Path) -> Floats:
    """Silent channels are left out, and those in anti-phase with the loudest are turned over."""
    with open_recording(source) as recording:
        products = np.zeros((recording.channels, recording.channels))
        for block in map(sane, recording.blocks):
            products += block.T @ block
    powers = products.diagonal()
    signs = np.where(products[powers.argmax()] < 0, -1, 1) * (powers > 0)
    return np.asarray(signs / max(np.count_nonzero(signs), 1), np.float32)
