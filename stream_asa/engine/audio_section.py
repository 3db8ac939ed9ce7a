"""Runs an audio plugin at its own rate and block size."""

from numbers import Integral

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.delay_line import DelayLine
from stream_asa.dsp.mixing import is_bounded
from stream_asa.dsp.resampling import Resampler
from stream_asa.engine.delay import resampler_delay_samples, section_delay, total_samples
from stream_asa.engine.guard import Guard, fault, prepare
from stream_asa.engine.layout import Section
from stream_asa.engine.plugin import AudioPlugin


class AudioSection:
    def __init__(self, section: Section, rate_hz: int, seed: int, guard: Guard) -> None:
        (plugin,) = section.stages
        assert isinstance(plugin, AudioPlugin)
        self._plugin, self._guard, own_hz = plugin, guard, plugin.rate_hz or rate_hz
        prepare(plugin, plugin.prepare, own_hz, seed)
        for name, least in (("block_samples", 1), ("delay_samples", 0), ("rate_hz", 1_000)):
            value = own_hz if name == "rate_hz" else getattr(plugin, name)
            if not (isinstance(value, Integral) and least <= int(value) <= 2**20):
                raise fault(
                    plugin.name, f"has a {name} of {value!r}, not a whole number from {least}"
                )
        streams, late = len(plugin.streams), total_samples(section_delay(section, rate_hz))
        self._block = np.zeros(plugin.block_samples, np.float32)
        self._out = np.zeros((streams, plugin.block_samples), np.float32)
        self._filled = 0
        self._dry = DelayLine((1,), late)
        self._resamplers = None
        if own_hz != rate_hz:
            down = resampler_delay_samples(rate_hz)
            # The way back also takes up the fraction that makes the whole delay whole samples.
            up = (late - down) * own_hz / rate_hz - plugin.block_samples - plugin.delay_samples
            self._resamplers = (
                Resampler(rate_hz, own_hz, down, 1),
                Resampler(own_hz, rate_hz, up, streams),
            )

    def process(self, blocks: Floats) -> tuple[Floats, bool]:
        """Takes (1, n). Returns (1, streams, n), and whether all went well."""
        out = np.empty((1, len(self._out) + 1, blocks.shape[1]), np.float32)
        own, rest = out[0, :-1], out[0, -1:]
        if self._resamplers:
            down, up = self._resamplers
            heard = np.empty((1, down.ready(blocks.shape[1])), np.float32)
            down.process(blocks, heard)
            made = np.empty((len(own), heard.shape[1]), np.float32)
            is_sound = self._reblock(heard[0], made)
            up.process(made, own)
        else:
            is_sound = self._reblock(blocks[0], own)
        dry = self._dry.process(blocks)
        for stream in own:
            dry = np.subtract(dry, stream, out=rest)
        return out, is_sound

    def _reblock(self, heard: Floats, made: Floats) -> bool:
        plugin, size, done, is_sound = self._plugin, len(self._block), 0, True
        while done < len(heard):
            count = min(len(heard) - done, size - self._filled)
            outer, inner = slice(done, done + count), slice(self._filled, self._filled + count)
            self._block[inner], made[:, outer] = heard[outer], self._out[:, inner]
            done, self._filled = outer.stop, inner.stop % size
            if self._filled == 0:
                has_run = self._guard.call(plugin, plugin.process, self._block, self._out)
                if not (has_run and is_bounded(self._out)):
                    self._out[:], is_sound = 0, False
                    if has_run:
                        self._guard.blame(plugin, "gave samples that are NaN or huge")
        return is_sound
