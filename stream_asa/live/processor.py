"""The work done on each block of live audio: the chains, their mixers, meters and taps."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.mixing import raise_peaks
from stream_asa.engine.delay import total_samples
from stream_asa.engine.gate import Gate
from stream_asa.engine.mixer import Limiter, Mixer
from stream_asa.live.messages import Chunk, Report
from stream_asa.live.remote_chain import RemoteChain
from stream_asa.live.virtual_mic import Feed

_MAX_WAITING = 4_096  # chunks or reports that nobody has fetched


class Strand:
    """A chain that has been built, with its meters."""

    def __init__(self, chain: RemoteChain, rate_hz: int) -> None:
        assert chain.built
        self.chain, self.built = chain, chain.built
        self.latency_samples = total_samples(chain.built.delay_items)
        self.peaks = np.zeros(len(chain.streams), np.float32)
        self.frames = 0
        self.faults: dict[tuple[str, str], str] = {}
        self.mixer: Mixer | None = None
        self.gate = Gate(rate_hz, 0)


class Part(NamedTuple):
    strand: Strand
    gains: Floats
    """(outputs and then virtual microphones, streams)."""
    wait_samples: int = 0
    """Before the ramp to them begins."""


class Processor:
    def __init__(self, rate_hz: int, inputs: int, channel: int, feeds: Sequence[Feed]) -> None:
        self.rate_hz, self.inputs, self.outputs = rate_hz, inputs, 0
        self._channel, self._feeds = channel - 1, feeds
        self.parts: tuple[Part, ...] = ()
        """The first is the one that is playing. Replaced whole, so that a crossfade is in step."""
        self.sends_audio = self.sends_outputs = False
        self.position, self.busy_s = 0, 0.0
        self.input_peaks = np.zeros(inputs, np.float32)
        self.chunks: deque[Chunk] = deque(maxlen=_MAX_WAITING)
        self.reports: deque[Report] = deque(maxlen=_MAX_WAITING)

    def open(self, outputs: int) -> None:
        """While no audio runs. It also loads the kernels."""
        self.outputs, columns = outputs, outputs + len(self._feeds)
        self._limiter = Limiter(columns, self.rate_hz)
        silence = np.zeros((1, 1), np.float32)
        self._limiter.process(Mixer(np.zeros((columns, 1), np.float32), 1000, 0).process(silence))
        raise_peaks(silence, silence[0])
        for part in self.parts:
            part.strand.mixer = None

    def process(self, captured: Floats) -> Floats:
        """Takes (frames, inputs), returns (frames, outputs)."""
        started_s, channels = time.perf_counter(), captured.T.copy()
        raise_peaks(channels, self.input_peaks)
        heard, (playing, *others) = channels[self._channel], self.parts
        for part in (playing, *others):
            part.strand.chain.begin(heard)
        streams, out = self._play(playing, heard, is_first=True)
        for part in others:
            out += self._play(part, heard, is_first=False)[1]
        self._limiter.process(out)
        for column, feed in enumerate(self._feeds, self.outputs):
            feed.write(out[:, column])
        out = out[:, : self.outputs]
        if self.sends_audio:
            named = dict(zip(playing.strand.chain.streams, streams, strict=True))
            late, played = playing.strand.latency_samples, out if self.sends_outputs else None
            self.chunks.append(Chunk(self.position, heard, named, late, played))
        self.position += len(heard)
        self.busy_s += time.perf_counter() - started_s
        return out

    def skip(self, captured: Floats) -> None:
        """Input that came too late to be played is still recorded."""
        if self.sends_audio:
            self.chunks.append(Chunk(self.position, captured[:, self._channel], {}, 0))
        self.position += len(captured)

    def _play(self, part: Part, heard: Floats, is_first: bool) -> tuple[Floats, Floats]:
        strand = part.strand
        streams, report = strand.chain.finish()
        if streams is None:
            streams = np.zeros((len(strand.peaks), len(heard)), np.float32)
        strand.gate.process(streams, not strand.chain.is_dead)
        if report:
            report.origin = self.position - strand.frames
            strand.faults |= report.faults
            if is_first:
                report.faults = dict(strand.faults)  # with those from before it was on the air
                self.reports.append(report)
        strand.frames += len(heard)
        raise_peaks(streams, strand.peaks)
        if strand.mixer is None:
            strand.mixer = Mixer(part.gains, self.rate_hz, strand.latency_samples)
        strand.mixer.aim(part.gains, part.wait_samples)
        return streams, strand.mixer.process(streams)
