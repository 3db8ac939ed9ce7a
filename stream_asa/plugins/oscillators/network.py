"""Takes the whole network on by one hop."""

from dataclasses import astuple

import numpy as np

from stream_asa.dsp.arrays import Complexes, Floats, Records
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.jit import record_kernel
from stream_asa.plugins.oscillators import layers, maps
from stream_asa.plugins.oscillators.groups import describe_groups, follow_groups, read_groups
from stream_asa.plugins.oscillators.layers import link_sheet, run_binder, run_sheet
from stream_asa.plugins.oscillators.layout import BINS, CENTRES_HZ, CHANNELS, PLAIN_CHANNELS
from stream_asa.plugins.oscillators.links import (
    link_by_comb,
    link_by_likeness,
    read_rows,
    weigh_channels,
)
from stream_asa.plugins.oscillators.maps import update_maps
from stream_asa.plugins.oscillators.state import MASK_BINS, NETWORK, Tuning

# Model time is a free choice. Layer 1 takes 64 ms for a period, and the small layer 2 one hop.
SHEET_STEPS, BINDER_STEPS = layers.PERIOD_STEPS // 12, layers.PERIOD_STEPS


def new_network(framing: Framing, seed: int, tuning: Tuning) -> Records:
    """As an array of one: numba would describe a lone record anew on every call."""
    nets, rng = np.zeros(1, NETWORK), np.random.default_rng(seed)
    net = nets[0]
    net["tuning"] = astuple(tuning)
    maps.set_up(net["maps"], framing, tuning.window_s, tuning.flat_depth)
    layers.set_up(net["sheet"], rng)
    layers.set_up(net["binder"], rng)
    place = np.interp(np.arange(MASK_BINS) * framing.bin_hz[1], CENTRES_HZ, np.arange(CHANNELS))
    net["bin_channel"] = np.minimum(place, CHANNELS - 2).astype(np.int64)
    net["bin_part"] = place - net["bin_channel"]
    net["claims"][-1] = net["shares"][-1] = 1
    return nets


@record_kernel
def advance(
    nets: Records, hop: Floats, spectrum: Complexes, map_: int, by_comb: bool, coupling: float
) -> None:
    net = nets[0]
    update_maps(net.maps, hop, spectrum, map_)
    weigh_channels(net)
    for c in range(CHANNELS):
        net.clear[c] = c < PLAIN_CHANNELS or not net.maps.is_csm[c]
        if net.votes[c] == 0:
            for b in range(BINS):
                net.maps.cells[c, b] = 0
    link_sheet(net.sheet, net.maps.cells, net.clear, net.tuning.least_cell, coupling)
    run_sheet(net.sheet, SHEET_STEPS)
    read_rows(net)
    if by_comb:
        link_by_comb(net)
    else:
        link_by_likeness(net)
    net.binder.excitation = coupling * layers.EXCITATION
    run_binder(net.binder, BINDER_STEPS)
    read_groups(net)
    describe_groups(net, by_comb)
    follow_groups(net)
