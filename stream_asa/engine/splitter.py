"""Runs the chain over blocks of any size."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from stream_asa.dsp.analysis import MAX_SAMPLE, Analysis, copy_sane
from stream_asa.dsp.arrays import Complexes, Floats
from stream_asa.dsp.framing import MAX_RATE_HZ, MIN_RATE_HZ, Framing
from stream_asa.dsp.gammatone import Gammatonegram
from stream_asa.dsp.synthesis import Synthesis
from stream_asa.engine.delay import algorithm_delay_samples
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, output_stage
from stream_asa.errors import UserError


class _Channel:
    """One signal's way from hops of audio to hops of streams."""

    def __init__(self, framing: Framing, streams: int, delay_hops: int) -> None:
        self.hop = np.zeros(framing.hop_samples, np.float32)
        self.analysis = analysis = Analysis(framing)
        self.synthesis = Synthesis(framing, streams)
        # Frames that wait for a plugin's late masks, oldest first.
        self._waiting = deque(
            (analysis.samples.copy(), analysis.spectrum.copy()) for _ in range(delay_hops + 1)
        )

    def synthesise(self, masks: Complexes) -> None:
        samples, spectrum = self._waiting[0]
        samples[:], spectrum[:] = self.analysis.samples, self.analysis.spectrum
        self._waiting.rotate(-1)
        self.synthesis.advance(*self._waiting[0], masks)


class Splitter:
    """Mono audio in, one row per stream out, `latency_samples` later.

    Hops are counted from the first sample that is not zero. A recording therefore gives the same
    streams from a file as when it is the first thing played into a running engine.
    """

    def __init__(
        self, chain: Sequence[Plugin], rate_hz: int, seed: int, followers: int = 0
    ) -> None:
        """`followers` are further channels, which the chain does not hear but its masks split."""
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise UserError(
                f"the sample rate is {rate_hz} Hz. "
                f"Resample to between {MIN_RATE_HZ} and {MAX_RATE_HZ} Hz."
            )
        self.framing = framing = Framing.at(rate_hz)
        stage = output_stage(chain)
        self.streams = stage.streams
        self.latency_samples = sum(algorithm_delay_samples(chain, framing).values())
        for plugin in chain:
            plugin.prepare(framing, seed)
        self._stages: list[Callable[[Frame], None]] = [plugin.process for plugin in chain]

        self._channels = [
            _Channel(framing, len(self.streams), stage.delay_hops) for _ in range(1 + followers)
        ]
        self._gammatonegram, heard = Gammatonegram(framing), self._channels[0].analysis
        masks = np.zeros((len(self.streams), framing.bins), np.complex64)
        self._frame = Frame(heard.samples, heard.spectrum, self._gammatonegram.levels_db, masks)
        self._filled = 0
        self._begun = False

    def watch(self, on_frame: Callable[[Frame], None]) -> None:
        """Have each frame shown to `on_frame` once the chain is done with it."""
        self._stages.append(on_frame)

    def process(self, block: Floats) -> Floats:
        """Takes contiguous (n,), returns (streams, n)."""
        streams: Floats = self.process_channels(block[None])[0]
        return streams

    def process_channels(self, blocks: Floats) -> Floats:
        """Takes contiguous (1 + followers, n), returns (1 + followers, streams, n)."""
        hop_samples, length = self.framing.hop_samples, blocks.shape[1]
        out = np.empty((len(blocks), len(self.streams), length), np.float32)
        done = 0 if self._begun else self._pass_leading_zeros(blocks, out)
        while done < length:
            count = min(length - done, hop_samples - self._filled)
            outer, inner = slice(done, done + count), slice(self._filled, self._filled + count)
            for row, channel in enumerate(self._channels):
                copy_sane(blocks[row, outer], channel.hop[inner])
                out[row, :, outer] = channel.synthesis.hop[:, inner]
            done, self._filled = outer.stop, inner.stop
            if self._filled == hop_samples:
                self._advance()
                self._filled = 0
        return out

    def _pass_leading_zeros(self, blocks: Floats, out: Floats) -> int:
        sounding = ((blocks != 0) & (abs(blocks) <= MAX_SAMPLE)).any(axis=0)
        self._begun = bool(sounding.any())
        count = int(sounding.argmax()) if self._begun else len(sounding)
        out[:, :, :count] = 0
        self._frame.end_sample += count
        return count

    def _advance(self) -> None:
        frame = self._frame
        frame.end_sample += self.framing.hop_samples
        for channel in self._channels:
            channel.analysis.advance(channel.hop)
        self._gammatonegram.update(frame.spectrum)
        for stage in self._stages:
            stage(frame)
        for channel in self._channels:
            channel.synthesise(frame.masks)
