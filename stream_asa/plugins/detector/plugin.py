"""The detector as a stage of the chain."""

from typing import Literal

import numpy as np
from pydantic import ValidationInfo, field_validator

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.errors import UserError
from stream_asa.plugins.detector.layout import KINDS, LOOKAHEAD_HOPS, SLOTS
from stream_asa.plugins.slots import VoiceSlots

# The network hears this much of a digital silence and then rests, so its state cannot drift.
SETTLE_HOPS = 64


class DetectorSettings(PluginSettings):
    proposals: bool = parameter(False, "Also propose elements, for the tracker.")
    model: Literal["stems", "talkers"] = parameter(
        "stems", "Four kinds of sound, or two voices in no fixed order, for a tracker to sort."
    )
    lookahead: bool = parameter(
        False, "A little cleaner, for a delay of 21 ms in place of 11. The stems model only."
    )

    @field_validator("lookahead")
    @classmethod
    def _has_that_head(cls, lookahead: bool, others: ValidationInfo) -> bool:
        if lookahead and others.data.get("model") == "talkers":
            raise UserError("only the stems model can look ahead. Leave this setting out.")
        return lookahead


class Detector(Plugin):
    """A causal network that shares each band among voice, tonal sound, transients and ambience.

    It publishes `band_shares`: (streams, bands), each stream's part of each band's power. If asked,
    it also publishes `element_proposals`, and with the talker model, `voice_slots`.
    """

    settings_type = DetectorSettings
    settings: DetectorSettings
    streams: tuple[str, ...] = KINDS

    def __init__(self, settings: DetectorSettings) -> None:
        super().__init__(settings)
        self.numbered = settings.model == "talkers"
        self.streams = SLOTS if self.numbered else KINDS
        self.delay_hops = LOOKAHEAD_HOPS * settings.lookahead
        self.provides = (
            "band_shares",
            *["element_proposals"] * settings.proposals,
            *["voice_slots"] * self.numbered,
        )

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.dsp.gammatone import Gammatonegram
        from stream_asa.plugins.detector.elements import ElementFinder
        from stream_asa.plugins.detector.features import Features
        from stream_asa.plugins.detector.masks import BinMasks
        from stream_asa.plugins.detector.network import Network

        chosen = self.settings
        self._features = features = Features(framing)
        self._network = Network(chosen.model, chosen.lookahead, features.bands, features.gammatones)
        shares, real, imag, *of_slots = self._network.outputs
        self._masks = BinMasks(framing, real, imag)
        self._finder = ElementFinder(framing) if chosen.proposals else None
        self._published: dict[str, object] = {"band_shares": shares}
        if self._finder:
            self._published["element_proposals"] = self._finder.proposals
        if of_slots:
            self._published["voice_slots"] = VoiceSlots(*of_slots)
        # The engine shows no leading silence, so every signal is taken to follow one.
        features.update(np.zeros(framing.bins, np.complex64), Gammatonegram(framing).levels_db)
        for _ in range(SETTLE_HOPS):
            self._network.step()
        self._silent_hops = SETTLE_HOPS

    def process(self, frame: Frame) -> None:
        sounding = self._features.update(frame.spectrum, frame.gammatonegram_db)
        self._silent_hops = 0 if sounding else self._silent_hops + 1
        if self._silent_hops <= SETTLE_HOPS:
            self._network.step()
        frame.masks = self._masks.spread()
        if self._finder:
            self._finder.update(frame.samples)
        frame.published.update(self._published)
