"""The oscillator network as a stage of the chain."""

from typing import Literal

import numpy as np

from stream_asa.dsp.framing import HOPS_PER_COLUMN, Framing
from stream_asa.engine.frame import Frame
from stream_asa.engine.plugin import RESIDUAL, Plugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.plugins.elements import GROUP_PROPOSALS, PROPOSAL
from stream_asa.plugins.firing import Firing
from stream_asa.plugins.oscillators.layout import BINS, CHANNELS, MAPS


class OscillatorSettings(PluginSettings):
    coupling: float = parameter(
        1.0, "A factor on all excitatory links; 0 is off.", low=0, high=1.5, live=True
    )
    rule: Literal["comb", "pitch_free"] = parameter(
        "comb", "Links channels by harmonic comb, or by the likeness of their rows.", live=True
    )
    map: Literal["auto", "cam", "csm"] = parameter(
        "auto", "Envelopes (cam) suit voices and spectra (csm) tones; auto decides.", live=True
    )


class Oscillators(Plugin):
    """Groups channels that move together, with no trained model. Before a tracker, it proposes."""

    settings_type = OscillatorSettings
    settings: OscillatorSettings
    provides = ("group_proposals", "firing")
    streams: tuple[str, ...] = ("group1", "group2", RESIDUAL)
    numbered = True

    def connect(self, incoming: tuple[str, ...], wanted: set[str]) -> None:
        if "group_proposals" in wanted:
            self.streams = ()

    def prepare(self, framing: Framing, seed: int) -> None:
        from stream_asa.plugins.oscillators import masks, network, proposals, state

        self._advance, self._draw_masks = network.advance, masks.draw_masks
        self._propose = proposals.propose
        self._net = network.new_network(framing, seed, state.Tuning())
        net = self._net[0]
        self._hop = slice(-framing.hop_samples, None)
        self._masks = np.zeros((state.GROUPS + 1, framing.bins), np.complex64)
        self._proposals = np.zeros(GROUP_PROPOSALS, PROPOSAL)
        self._firing = Firing(
            net["maps"]["cells"],
            net["maps"]["is_csm"],
            net["sheet"]["fired"].reshape(CHANNELS, BINS),
            net["binder"]["fired_at"][:CHANNELS],
            net["owner"],
        )

    def process(self, frame: Frame) -> None:
        net, chosen = self._net, self.settings
        choices = MAPS.index(chosen.map), chosen.rule == "comb", chosen.coupling
        self._advance(net, frame.samples[self._hop], frame.spectrum, *choices)
        if self.streams:
            self._draw_masks(net, self._masks)
            frame.masks = self._masks
        elif frame.hops % HOPS_PER_COLUMN == 0:
            self._propose(net, frame.hops // HOPS_PER_COLUMN - 1, self._proposals)
        frame.published.update(group_proposals=self._proposals, firing=self._firing)
