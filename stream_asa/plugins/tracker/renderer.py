"""Runs the rendering sampler on each hop, and lets it rest where it has nothing to find."""

import copy

import numpy as np

from stream_asa.dsp.columns import Columns
from stream_asa.dsp.framing import HOPS_PER_COLUMN, Framing
from stream_asa.engine.frame import Frame
from stream_asa.plugins.elements import DETECTOR_PROPOSALS, MAX_PROPOSALS, PROPOSAL
from stream_asa.plugins.scene_report import Hypothesis
from stream_asa.plugins.tracker.rendering.model import Model
from stream_asa.plugins.tracker.rendering.report import Reporter
from stream_asa.plugins.tracker.rendering.sampler import Sampler

_LAST_SAMPLES, _HOPS_BETWEEN_SAMPLES = 8, 4
_QUIET_COLUMNS = 150
# A scene is hardest when it is new, so the moves of so many hops of rest are saved for it.
_SAVED_HOPS, _HURRY = 1000, 3


class Renderer:
    def __init__(self, framing: Framing, particles: int, seed: int) -> None:
        self._framing, self._moves, self._quiet_columns = framing, 0, 0
        self._columns, self._saved_hops = Columns(framing), _SAVED_HOPS
        self.sampler = Sampler(Model(), framing, particles, seed)
        self._reporter = Reporter(HOPS_PER_COLUMN * framing.hop_samples / framing.rate_hz)
        self._proposals = np.zeros(MAX_PROPOSALS, PROPOSAL)
        detected, grouped = np.split(
            self._proposals.view(np.uint8), [DETECTOR_PROPOSALS * PROPOSAL.itemsize]
        )
        self._proposal_bytes = {"element_proposals": detected, "group_proposals": grouped}

    def hear(self, frame: Frame, moves: int) -> bool:
        """Returns whether that made a new column."""
        self._moves, published = moves, frame.published
        columns: Columns = published.get("columns", self._columns)  # the detector's, if it has any
        if columns is self._columns:
            columns.add(frame.samples)
        if is_new := columns.is_new:
            for name, rows in self._proposal_bytes.items():
                rows[:] = published[name].view(np.uint8) if name in published else 0
            self.sampler.hear(columns.power, columns.coming_floor, self._proposals)
            is_quiet = columns.power.max() < columns.floor
            self._quiet_columns = (self._quiet_columns + 1) * is_quiet
            if columns.count == 1:
                start = frame.end_sample - HOPS_PER_COLUMN * self._framing.hop_samples
                self._reporter.first_column_s = start / self._framing.rate_hz
        if moves and self._quiet_columns < _QUIET_COLUMNS:
            hurry = _HURRY if self._saved_hops > 0 else 1
            self._saved_hops -= hurry - 1
            self.sampler.move(hurry * moves)
        else:
            self._saved_hops = min(self._saved_hops + 1, _SAVED_HOPS)
        return is_new

    def hypotheses(self) -> list[Hypothesis]:
        """A few particles are a thin picture of a posterior, so copies of them are moved on."""
        sampler, hypotheses = copy.deepcopy(self.sampler), []
        samples = _LAST_SAMPLES if self._moves else 1
        for _ in range(samples):
            hypotheses += self._reporter.hypotheses(sampler)
            sampler.move(_HOPS_BETWEEN_SAMPLES * self._moves)
        hypotheses.sort(key=lambda hypothesis: -hypothesis.weight)
        return [Hypothesis(each.weight / samples, each.sources) for each in hypotheses]
