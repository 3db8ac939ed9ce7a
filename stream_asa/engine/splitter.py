"""Runs the chain over blocks of any size."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from stream_asa.dsp.analysis import Analysis, copy_sane
from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import MAX_RATE_HZ, MIN_RATE_HZ, Framing
from stream_asa.dsp.gammatone import Gammatonegram
from stream_asa.dsp.synthesis import Synthesis
from stream_asa.engine.delay import algorithm_delay_samples
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, output_stage
from stream_asa.errors import UserError


class Splitter:
    """Mono audio in, one row per stream out, `latency_samples` later.

    Hops are counted from the first sample that is not zero. A recording therefore gives the same
    streams from a file as when it is the first thing played into a running engine.
    """

    def __init__(self, chain: Sequence[Plugin], rate_hz: int, seed: int) -> None:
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

        self._analysis = analysis = Analysis(framing)
        self._gammatonegram = Gammatonegram(framing)
        self._synthesis = Synthesis(framing, len(self.streams))
        masks = np.zeros((len(self.streams), framing.bins), np.complex64)
        levels_db = self._gammatonegram.levels_db
        self._frame = Frame(analysis.samples, analysis.spectrum, levels_db, masks)
        # Frames that wait for a plugin's late masks, oldest first.
        self._waiting = deque(
            (analysis.samples.copy(), analysis.spectrum.copy()) for _ in range(stage.delay_hops + 1)
        )
        self._hop = np.zeros(framing.hop_samples, np.float32)
        self._filled = 0
        self._begun = False

    def watch(self, on_frame: Callable[[Frame], None]) -> None:
        """Have each frame shown to `on_frame` once the chain is done with it."""
        self._stages.append(on_frame)

    def process(self, block: Floats) -> Floats:
        """Takes contiguous (n,), returns (streams, n)."""
        out = np.empty((len(self.streams), len(block)), np.float32)
        done = 0 if self._begun else self._pass_leading_zeros(block, out)
        while done < len(block):
            count = min(len(block) - done, len(self._hop) - self._filled)
            outer, inner = slice(done, done + count), slice(self._filled, self._filled + count)
            copy_sane(block[outer], self._hop[inner])
            out[:, outer] = self._synthesis.hop[:, inner]
            done, self._filled = outer.stop, inner.stop
            if self._filled == len(self._hop):
                self._advance()
                self._filled = 0
        return out

    def _pass_leading_zeros(self, block: Floats, out: Floats) -> int:
        sane = np.empty_like(block)
        copy_sane(block, sane)
        self._begun = bool(sane.any())
        count = int((sane != 0).argmax()) if self._begun else len(block)
        out[:, :count] = 0
        self._frame.end_sample += count
        return count

    def _advance(self) -> None:
        frame = self._frame
        frame.end_sample += len(self._hop)
        self._analysis.advance(self._hop)
        self._gammatonegram.update(frame.spectrum)
        for stage in self._stages:
            stage(frame)
        samples, spectrum = self._waiting[0]
        samples[:], spectrum[:] = frame.samples, frame.spectrum
        self._waiting.rotate(-1)
        self._synthesis.advance(*self._waiting[0], frame.masks)
