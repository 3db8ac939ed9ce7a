"""Groups the voice slots into people, and leaves all other sound to the residual."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Complexes, Doubles
from stream_asa.engine.frame import Frame
from stream_asa.plugins.detector.layout import SLOTS
from stream_asa.plugins.scene_report import Hypothesis
from stream_asa.plugins.tracker.enrolment import identity_of
from stream_asa.plugins.tracker.pair import Pair, voices_name
from stream_asa.plugins.tracker.plugin import TrackerSettings
from stream_asa.plugins.tracker.runs.parameters import MAX_SOURCES, fitted
from stream_asa.plugins.tracker.runs.sampler import Cast


class Talkers:
    slot_count = len(SLOTS)

    def __init__(self, settings: TrackerSettings, streams: int, seed: int) -> None:
        people = streams - 1
        unnamed = "talkers" if settings.talkers == "auto" else "counted"
        model = "known" if settings.known else unnamed
        cast = Cast(fitted(model), people, [identity_of(name) for name in settings.known])
        self.pairs = [Pair(voices_name(settings.known), 0, cast, settings.particles, seed)]
        self.pairs[0].seat_streams[:] = np.minimum(np.arange(MAX_SOURCES), people - 1)
        self._routing = np.eye(streams, dtype=np.float32)[self.pairs[0].seat_streams]
        self.families, self.tenures = np.zeros(people, np.int64), np.arange(1, streams)
        self.shares = np.zeros((len(SLOTS), streams), np.float32)
        self.shares[:2] = self.pairs[0].posterior.shares @ self._routing
        self.shares[2:, -1] = 1

    def hear(self, frame: Frame, moves: int, lag_steps: int) -> None:
        slots = frame.published["slots"]
        if slots.is_fresh:
            np.dot(self.pairs[0].step(slots, moves, lag_steps), self._routing, out=self.shares[:2])

    def parts(self, masks: Complexes, spectrum: Complexes, pitches_hz: Doubles) -> Complexes:
        return masks

    def rendered(self) -> list[Hypothesis]:
        return []

    def memories(self) -> dict[str, Any]:
        return self.pairs[0].memories()

    def recall(self, memories: Mapping[str, Any]) -> None:
        self.pairs[0].recall(memories)
