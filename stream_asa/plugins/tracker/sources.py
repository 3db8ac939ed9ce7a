"""Groups every kind of sound into sources, each of which keeps one stream."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Complexes, Doubles
from stream_asa.dsp.framing import HOP_S, HOPS_PER_COLUMN, Framing
from stream_asa.dsp.gammatone import CENTRES_HZ, CHANNELS
from stream_asa.engine.frame import Frame
from stream_asa.plugins.scene_report import Hypothesis
from stream_asa.plugins.slots import SLOT_KINDS, Slots
from stream_asa.plugins.tracker.outputs import RESIDUAL_ROW, SEATS, STREAMS, Outputs
from stream_asa.plugins.tracker.pair import Pair, voices_name
from stream_asa.plugins.tracker.plugin import Tracker
from stream_asa.plugins.tracker.renderer import Renderer
from stream_asa.plugins.tracker.runs.parameters import MAX_SOURCES, STEP_S, fitted
from stream_asa.plugins.tracker.runs.sampler import Cast
from stream_asa.plugins.tracker.tones import TONE_SEATS, TONES, carve, note_played, share_tones

_SLOTS = len(SLOT_KINDS)
_VOICES, _INSTRUMENTS = 2, 2
_REVISABLE_HOPS = round(1 / HOP_S)  # as far back as the rendering's moves reach
# Speech need not be rendered. The rendering's moves rest once there has been so much of late.
_RESTING_SPEECH_S, _SPEECH_MEMORY_S = 1.0, 4.0
# Where it has long been far from fitting, as in most music, it gets fewer moves until it fits.
_HOPELESS_DB, _PATIENCE_S, _IDLE_DIVISOR = 4.0, 3.0, 8


class Sources:
    slot_count = _SLOTS

    def __init__(self, plugin: Tracker, framing: Framing, seed: int) -> None:
        particles, talkers = plugin.settings.particles, plugin.settings.talkers
        voices = (
            Cast(fitted("voices"), _VOICES)
            if talkers == "auto"
            else Cast(fitted("counted"), talkers)
        )
        self.pairs = [
            Pair(voices_name([]), 0, voices, particles, seed),
            Pair("instruments", 2, Cast(fitted("tonal"), _INSTRUMENTS), particles, seed),
        ]
        self._renderer, self._speech_s = Renderer(framing, particles, seed), 0.0
        self._outputs = Outputs(framing.bins)
        self.families, self.tenures = self._outputs.families, self._outputs.tenures
        self.shares = np.zeros((_SLOTS + TONE_SEATS, STREAMS + 1), np.float32)
        self.shares[:, RESIDUAL_ROW] = 1
        self._by_seat = np.zeros((len(self.shares), SEATS), np.float32)
        self._by_seat[[0, 1, 2, 3, 4, 5], [0, 0, MAX_SOURCES, MAX_SOURCES, -2, -1]] = 1
        self._by_seat[_SLOTS:, MAX_SOURCES:][:, :TONE_SEATS] = np.eye(TONE_SEATS)

        late_hops = plugin.delay_hops + plugin.late_hops
        revised_hops = min(late_hops, _REVISABLE_HOPS)
        self._age_columns = revised_hops // HOPS_PER_COLUMN
        self._tones = np.zeros(1, TONES)
        self._misfit_db, self._misfit_s = self._tones["misfit_db"], 0.0
        self._likely_seats = self._tones["likely"][0]
        waiting = 1 + (late_hops - revised_hops) // HOPS_PER_COLUMN
        self._tone_shares = deque(np.zeros((waiting, TONE_SEATS, CHANNELS), np.float32))
        self._has_tones, self._is_fresh = True, False
        place = np.interp(framing.bin_hz, CENTRES_HZ, np.arange(CHANNELS))
        lower = np.minimum(place.astype(np.int64), CHANNELS - 2)
        self._channels = lower, (place - lower).astype(np.float32)
        self._parts = np.zeros((len(self.shares), framing.bins), np.complex64)
        # These compile now, and not when the first tone comes.
        carve(self._tone_shares[0], self._parts[:_SLOTS].copy(), *self._channels, self._parts)
        note_played(np.zeros(1, TONES), 0, 440.0)

    def hear(self, frame: Frame, moves: int, lag_steps: int) -> None:
        slots: Slots = frame.published["slots"]
        self._is_fresh = slots.is_fresh
        if slots.is_fresh:
            voices, instruments = (pair.step(slots, moves, lag_steps) for pair in self.pairs)
            self._by_seat[:2, :MAX_SOURCES] = voices
            self._by_seat[2:4, MAX_SOURCES:-2] = instruments
            energies = slots.band_power.sum(axis=1).tolist()
            self._likely_seats[:] = instruments[int(energies[3] > energies[2]), :TONE_SEATS]
            is_speech = energies[0] + energies[1] > 0.1 * sum(energies)
            self._speech_s += STEP_S * (is_speech + 1e-9 - self._speech_s / _SPEECH_MEMORY_S)
            is_misfit = self._misfit_db[0] > _HOPELESS_DB
            self._misfit_s = (self._misfit_s + STEP_S) * is_misfit
        if self._misfit_s > _PATIENCE_S:
            moves //= _IDLE_DIVISOR
        if self._renderer.hear(frame, moves * (self._speech_s < _RESTING_SPEECH_S)):
            sampler = self._renderer.sampler
            posterior = sampler.worlds, sampler.particles, sampler.weights
            share_tones(self._tones, *posterior, self._age_columns, self._tone_shares[0])
            self._tone_shares.rotate(-1)
            self._has_tones = bool(self._tone_shares[0].any())

    def parts(self, masks: Complexes, spectrum: Complexes, pitches_hz: Doubles) -> Complexes:
        if self._has_tones:
            carve(self._tone_shares[0], masks, *self._channels, self._parts)
            masks = self._parts
        self._outputs.share(masks, spectrum, self._by_seat, self.shares)
        if self._is_fresh:
            self._note_seats(pitches_hz.tolist())
        return masks

    def _note_seats(self, pitches_hz: list[float]) -> None:
        for stream, seat in enumerate(self._outputs.seats.tolist()):
            pair, place = divmod(seat, MAX_SOURCES)
            if pair in (0, 1):
                self.pairs[pair].seat_streams[place] = stream
            if pair == 1 and place < TONE_SEATS and pitches_hz[stream]:
                note_played(self._tones, place, pitches_hz[stream])

    def rendered(self) -> list[Hypothesis]:
        return self._renderer.hypotheses() if self._speech_s < _RESTING_SPEECH_S else []

    def memories(self) -> dict[str, Any]:
        own = {"outputs": (self._outputs.seats.tolist(), self._tones["notes"].astype(np.float16))}
        return own | self.pairs[0].memories() | self.pairs[1].memories()

    def recall(self, memories: Mapping[str, Any]) -> None:
        for pair in self.pairs:
            pair.recall(memories)
        if "outputs" in memories:
            seats, self._tones["notes"] = memories["outputs"]
            self._outputs.restore(seats)
