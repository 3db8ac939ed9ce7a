"""One hop of the tracker: the posterior hears the newest frame, and shares out an earlier one."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from stream_asa.dsp.arrays import Complexes, Doubles, Floats, Ints
from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin
from stream_asa.plugins.scene_report import Credit, Ending, Hypothesis, Occupant
from stream_asa.plugins.tracker.hypotheses import regrouped
from stream_asa.plugins.tracker.labels import Labels
from stream_asa.plugins.tracker.masks import mix
from stream_asa.plugins.tracker.pair import Pair
from stream_asa.plugins.tracker.runs.parameters import HOPS_PER_STEP

_OCCUPANTS_EVERY_HOPS = 8
_RECENT_S, _RECENT_ELEMENTS = 5.0, 256


class Grouping(Protocol):
    """What `talkers` and `sources` each make of the posterior."""

    slot_count: int
    pairs: list[Pair]
    shares: Floats
    """(parts, streams). The first parts are the detector's slots."""
    families: Ints
    tenures: Ints
    """Of each stream but the residual. A free one has the tenure 0."""

    def hear(self, frame: Frame, moves: int, lag_steps: int) -> None: ...

    def parts(self, masks: Complexes, spectrum: Complexes, pitches_hz: Doubles) -> Complexes:
        """Takes the slots of the frame that is due. Returns a mask for each row of `shares`."""

    def rendered(self) -> list[Hypothesis]:
        """The scenes of the rendering sampler, if it is at work."""

    def memories(self) -> dict[str, Any]: ...

    def recall(self, memories: Mapping[str, Any]) -> None: ...


class Tracking:
    def __init__(self, plugin: Plugin, grouping: Grouping, framing: Framing) -> None:
        self.grouping, self._framing, self._streams = grouping, framing, plugin.streams
        self._lag_hops, self._late_hops = plugin.delay_hops, plugin.delay_hops + plugin.late_hops
        self._slot_masks = np.zeros(
            (self._lag_hops + 1, grouping.slot_count, framing.bins), np.complex64
        )
        self._slot_masks[:, -1] = 1
        self._spectra = np.zeros((self._late_hops + 1, framing.bins), np.complex64)
        self._shares = grouping.shares.copy()
        self._slot_shares = self._shares[: grouping.slot_count]
        self._masks = np.zeros((len(plugin.streams), framing.bins), np.complex64)
        self._labels, self._hops = Labels(framing, plugin.streams), 0
        self._occupants: dict[str, Occupant] = {}
        self._recent: deque[Credit] = deque(maxlen=_RECENT_ELEMENTS)
        self._stepped_s = self._played_s = 0.0

    def process(self, frame: Frame, moves: int) -> None:
        grouping, slots, framing = self.grouping, frame.published["slots"], self._framing
        grouping.hear(frame, moves, self._lag_hops // HOPS_PER_STEP)
        masks = self._delayed(self._slot_masks, slots.masks)
        spectrum = self._delayed(self._spectra, frame.spectrum)
        self._hops += 1
        parts = grouping.parts(masks, spectrum, self._labels.pitches_hz)
        mix(grouping.shares, parts, self._shares, self._masks)
        frame.masks = self._masks

        hop_s = framing.hop_samples / framing.rate_hz
        self._played_s = frame.end_sample / framing.rate_hz - self._late_hops * hop_s
        if slots.is_fresh:
            self._stepped_s = self._played_s + self._lag_hops * hop_s
        credits = self._labels.hear(
            self._masks, spectrum, grouping.families, grouping.tenures, self._played_s
        )
        self._recent += credits
        while self._recent and self._recent[0].element.offset_s <= self._played_s - _RECENT_S:
            self._recent.popleft()
        if self._hops % _OCCUPANTS_EVERY_HOPS == 0:
            self._occupants = self._labels.occupants()
        frame.published.update(
            occupants=self._occupants,
            credits=credits,
            ending=self._ending,
            shares=self._slot_shares,
        )

    def _delayed(self, ring: Complexes, newest: Complexes) -> Complexes:
        if len(ring) == 1:
            return newest
        ring[self._hops % len(ring)] = newest
        oldest: Complexes = ring[(self._hops + 1) % len(ring)]
        return oldest

    def _ending(self) -> Ending:
        sounding, since_s = self._labels.sounding(), self._played_s - _RECENT_S
        recent = [c for c in self._recent if c.element.offset_s > since_s] + sounding
        pairs = self.grouping.pairs
        return Ending(
            sounding,
            self.grouping.rendered() or regrouped(recent, pairs, self._streams, self._stepped_s),
        )
