"""The detector as a stage of the chain."""

from stream_asa.dsp.framing import Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import Plugin
from stream_asa.plugins.detector.layout import KINDS


class Detector(Plugin):
    """Publishes `band_shares`: (kinds, bands), each kind's part of each band's power."""

    provides = ("band_shares",)
    streams = KINDS

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.plugins.detector.features import Features
        from stream_asa.plugins.detector.masks import BinMasks
        from stream_asa.plugins.detector.network import Network

        self._features = Features(framing)
        self._network = Network(self._features.bands, self._features.gammatones)
        self._masks = BinMasks(framing)

    def process(self, frame: Frame) -> None:
        self._features.update(frame.spectrum, frame.gammatonegram_db)
        self._network.step()
        frame.published["band_shares"] = self._network.shares
        frame.masks = self._masks.spread(self._network.mask_real, self._network.mask_imag)
