"""The detector as a stage of the chain."""

import numpy as np
from pydantic import Field

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.plugins.detector.layout import KINDS

# The network hears this much of a digital silence and then rests, so its state cannot drift.
SETTLE_HOPS = 64


class DetectorSettings(PluginSettings):
    proposals: bool = Field(False, description="Also propose elements, for the tracker.")


class Detector(Plugin):
    """Publishes `band_shares`: (kinds, bands), each kind's part of each band's power.

    If asked, it also publishes `element_proposals`.
    """

    settings_type = DetectorSettings
    streams = KINDS

    def __init__(self, settings: DetectorSettings) -> None:
        super().__init__(settings)
        self._proposes = settings.proposals
        self.provides = ("band_shares", "element_proposals")[: 1 + settings.proposals]

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.dsp.gammatone import Gammatonegram
        from stream_asa.plugins.detector.elements import ElementFinder
        from stream_asa.plugins.detector.features import Features
        from stream_asa.plugins.detector.masks import BinMasks
        from stream_asa.plugins.detector.network import Network

        self._features = Features(framing)
        self._network = Network(self._features.bands, self._features.gammatones)
        self._masks = BinMasks(framing)
        self._finder = ElementFinder(framing) if self._proposes else None
        # The engine shows no leading silence, so every signal is taken to follow one.
        self._features.update(
            np.zeros(framing.bins, np.complex64), Gammatonegram(framing).levels_db
        )
        for _ in range(SETTLE_HOPS):
            self._network.step()
        self._silent_hops = SETTLE_HOPS

    def process(self, frame: Frame) -> None:
        sounding = self._features.update(frame.spectrum, frame.gammatonegram_db)
        self._silent_hops = 0 if sounding else self._silent_hops + 1
        if self._silent_hops <= SETTLE_HOPS:
            self._network.step()
        frame.published["band_shares"] = self._network.shares
        frame.masks = self._masks.spread(self._network.mask_real, self._network.mask_imag)
        if self._finder:
            self._finder.update(frame.samples)
            frame.published["element_proposals"] = self._finder.proposals
