"""The detector as a stage of the chain."""

from typing import Literal

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.plugins.detector.layout import KINDS, LOOKAHEAD_HOPS, SLOTS

# After this much digital silence the network rests, and the next sound finds it as new.
_REST_AFTER_HOPS = 64


class DetectorSettings(PluginSettings):
    proposals: bool = parameter(False, "Also propose elements, for the tracker.")
    model: Literal["stems", "talkers"] = parameter(
        "stems", "Four kinds of sound, or two voices and the rest, for a tracker to sort."
    )
    lookahead: bool = parameter(False, "A little cleaner, for a delay of 21 ms in place of 11.")
    dereverb: float = parameter(
        0.0,
        "How much of the voice's reverberation after 50 ms moves to ambience.",
        low=0,
        high=1,
        live=True,
    )


class Detector(Plugin):
    """A causal network that shares each band among voice, tonal sound, transients and ambience.

    It publishes `band_shares`: (streams, bands), each stream's part of each band's power. If asked,
    it also publishes `element_proposals` and their `columns`. If a later plugin wants them, it
    publishes `slots`.
    """

    settings_type = DetectorSettings
    settings: DetectorSettings
    streams: tuple[str, ...] = KINDS

    def __init__(self, settings: DetectorSettings) -> None:
        super().__init__(settings)
        self.numbered = settings.model == "talkers"
        self.streams = SLOTS if self.numbered else KINDS
        self.delay_hops = LOOKAHEAD_HOPS if settings.lookahead else 0
        self.connect((), set())

    def connect(self, incoming: tuple[str, ...], wanted: set[str]) -> None:
        self.provides = ("band_shares",)
        if self.settings.proposals:
            self.provides += ("element_proposals", "columns")
        if self.numbered or "slots" in wanted:
            self.provides += ("slots",)

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.plugins.detector.elements import ElementFinder
        from stream_asa.plugins.detector.features import Features
        from stream_asa.plugins.detector.masks import KindMasks
        from stream_asa.plugins.detector.network import Network
        from stream_asa.plugins.detector.slot_cutter import SlotCutter

        self._features, self._kinds = Features(framing), KindMasks(framing, not self.numbered)
        self._network = Network(self._features, lookahead=self.settings.lookahead)
        self._masks = self._kinds.on_bins
        self._published: dict[str, object] = {"band_shares": self._kinds.on_bands[0]}
        self._finder: ElementFinder | None = None
        self._cutter: SlotCutter | None = None
        if self.settings.proposals:
            self._finder = ElementFinder(framing)
            self._published["element_proposals"] = self._finder.proposals
            self._published["columns"] = self._finder.columns
        if "slots" in self.provides:
            self._cutter = cutter = SlotCutter(
                framing, self._features, self._kinds.on_bands, self.delay_hops, self.numbered
            )
            self._published["slots"] = cutter.slots
            if self.numbered:
                self._published["band_shares"], self._masks = cutter.shares, cutter.slots.masks
        self._silent_hops = _REST_AFTER_HOPS

    def process(self, frame: Frame) -> None:
        sounding = self._features.update(frame.spectrum, frame.gammatonegram_db)
        self._silent_hops = 0 if sounding else self._silent_hops + 1
        if self._silent_hops < _REST_AFTER_HOPS:
            self._network.step()
        elif self._silent_hops == _REST_AFTER_HOPS:
            self._network.forget()
            self._features.forget()
            if self._cutter:
                self._cutter.forget()
        self._kinds.update(self._network.masks, self.settings.dereverb)
        if self._finder:
            self._finder.update(frame.samples)
        if self._cutter:
            self._cutter.update()
        frame.masks = self._masks
        frame.published.update(self._published)
