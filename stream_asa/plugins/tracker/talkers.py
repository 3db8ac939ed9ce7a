"""Turns the detector's two voice slots into two talkers, and reports their stretches of speech."""

import math
from collections import deque

import numpy as np

from stream_asa.dsp.arrays import Complexes
from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.plugins.scene_report import Credit, Element, Ending, Hypothesis, Occupant
from stream_asa.plugins.slots import VoiceSlots
from stream_asa.plugins.tracker.talker_filter import FILTER, advance

_BEGINS, _ENDS, _STEP = 0.25, 0.08, 0.3  # in a slot's smoothed trust
_SHORTEST_S, _REMEMBERED_S = 0.04, 5.0
_LAG_HOPS = 3  # of that smoothing and the window


class _Talker:
    def __init__(self, stream: str, tenure: int) -> None:
        self.stream, self._tenure = stream, tenure
        self.recent: deque[Element] = deque(maxlen=round(_REMEMBERED_S / _SHORTEST_S))
        self.hz: float | None = None
        self.is_sounding = False
        self._activity = self._onset_s = self._power = self._weight = self._moment = 0.0
        self._hops = 0

    def hear(self, trust: float, hz: float, now_s: float) -> Credit | None:
        """Returns an element that has just ended."""
        self._activity += _STEP * (trust + 1e-9 - self._activity)
        if not self.is_sounding and self._activity > _BEGINS:
            self.is_sounding, self._onset_s, self._power, self._hops = True, now_s, 0.0, 0
            self._weight = self._moment = 1e-9
        if self.is_sounding:
            self.hz = hz if trust > _BEGINS or self.hz is None else self.hz
            self._weight, self._moment = self._weight + trust, self._moment + trust * hz
            if self._activity < _ENDS:
                self.is_sounding = False
                if now_s - self._onset_s > _SHORTEST_S:
                    self.recent.append(self.element(round(now_s, 4)))
                    return self.credit(self.recent[-1])
        return None

    def note_level(self, mask: Complexes, spectrum: Complexes, scale: float) -> None:
        if self.is_sounding:
            own = mask * spectrum
            self._hops += 1
            self._power += (scale * float(np.vdot(own, own).real) - self._power) / self._hops

    def element(self, offset_s: float) -> Element:
        hz, level_db = (
            round(self._moment / self._weight, 1),
            round(10 * math.log10(self._power + 1e-20), 1),
        )
        return Element("harmonic", round(self._onset_s, 4), offset_s, hz, level_db, None)

    def credit(self, element: Element) -> Credit:
        return Credit(self.stream, self._tenure, element)


class Talkers:
    def __init__(self, framing: Framing, streams: tuple[str, ...]) -> None:
        self._framing, self._filter = framing, np.zeros(1, FILTER)
        self._talkers = [_Talker(stream, tenure) for tenure, stream in enumerate(streams[:2], 1)]
        self._masks = np.zeros((len(streams), framing.bins), np.complex64)
        self._power_scale = 2 / (framing.window_samples * np.sum(framing.analysis_window() ** 2))
        self._now_s = 0.0

    def process(self, frame: Frame, moves: int) -> None:
        """With no moves it is off, and the slots pass as they come."""
        slots: VoiceSlots = frame.published["voice_slots"]
        heard = slots.embeddings, slots.trust, slots.pitch_hz, slots.gains, slots.chance_likeness
        in_order = advance(self._filter, *heard) if moves else 1.0
        given, masks = frame.masks, self._masks
        swapped = (1 - in_order) * (given[1] - given[0])
        masks[0], masks[1], masks[2] = given[0] + swapped, given[1] - swapped, given[2]
        frame.masks = masks

        start = frame.end_sample - _LAG_HOPS * self._framing.hop_samples
        self._now_s = max(start, 0) / self._framing.rate_hz
        credits: list[Credit] = []
        order = slice(None, None, 1 if in_order >= 0.5 else -1)
        trusts, pitches_hz = slots.trust.tolist()[order], slots.pitch_hz.tolist()[order]
        for talker, mask, trust, hz in zip(self._talkers, masks, trusts, pitches_hz, strict=False):
            credits += filter(None, [talker.hear(trust, hz, self._now_s)])
            talker.note_level(mask, frame.spectrum, self._power_scale)
        sure = max(in_order, 1 - in_order)
        occupants = {
            each.stream: Occupant("harmonic", each.hz, sure * each.is_sounding)
            for each in self._talkers
            if each.hz
        }
        frame.published.update(occupants=occupants, credits=credits, ending=self._ending)

    def _ending(self) -> Ending:
        """The filter keeps no other history than the one that was played."""
        credits: list[Credit] = []
        sources = []
        for talker in self._talkers:
            still = [talker.element(math.inf)] if talker.is_sounding else []
            credits += map(talker.credit, still)
            sources.append(
                [e for e in talker.recent if e.offset_s > self._now_s - _REMEMBERED_S] + still
            )
        return Ending(credits, [Hypothesis(1.0, [elements for elements in sources if elements])])
