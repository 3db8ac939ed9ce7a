"""From the channels that each stream's group holds, and its comb if it has one, to masks."""

import math

import numpy as np

from stream_asa.dsp.arrays import Complexes, Record, Records
from stream_asa.dsp.jit import inner_kernel, record_kernel
from stream_asa.plugins.oscillators.layout import CHANNELS
from stream_asa.plugins.oscillators.state import GROUPS, MASK_BINS, NO_GROUP

F = np.float32
_REFINE_TOP_HZ = 2500


@inner_kernel
def _refine_pitch(net: Record, stream: int) -> None:
    """The maps lag by some tens of ms, so the comb is fitted again to the newest spectrum."""
    maps, pitch_hz, moment, weight = net.maps, net.pitch_hz[stream], 0.0, 1e-30
    for k in range(2, int(_REFINE_TOP_HZ / maps.bin_hz)):
        number = max(math.floor(maps.line_hz[k] / pitch_hz + 0.5), 1)
        hz = maps.line_hz[k] / number
        if abs(hz / pitch_hz - 1) < 0.05:
            vote = math.sqrt(maps.line_power[k]) * net.claims[stream, net.bin_channel[k]] ** 2
            vote *= number / (1 + (50 * (hz / pitch_hz - 1)) ** 2)
            moment, weight = moment + vote * hz, weight + vote
    net.pitch_hz[stream] = min(max((moment + 1e-30 * pitch_hz) / weight, 60), 480)


@inner_kernel
def _draw_comb(net: Record, stream: int) -> None:
    """How much likelier each bin's line is under the stream's pitch than by chance."""
    tuning, pitch_hz = net.tuning, F(net.pitch_hz[stream])
    trust = F((1 - tuning.comb_floor) * net.presence[stream] ** 4 * (pitch_hz > 0))
    per_pitch = F(1) / max(pitch_hz, F(1))
    for k in range(MASK_BINS):
        place = net.maps.line_hz[k] * per_pitch
        reach = min(F(tuning.line_hz) * per_pitch + F(tuning.line_part) * abs(place), F(2))
        off = (place - max(F(np.int32(place + F(0.5))), F(1))) / reach
        chance = F(1.57) * reach / math.sqrt(F(1) + F(2.47) * reach * reach)
        net.combs[stream, k] = F(1) - trust + trust / (F(1) + off * off) ** 2 / chance


@inner_kernel
def _claim_channels(net: Record) -> None:
    tuning = net.tuning
    for c in range(CHANNELS):
        is_stray = net.owner[c] == NO_GROUP
        for stream in range(GROUPS + 1):
            if stream == GROUPS:
                claim = tuning.rest_stray if is_stray else tuning.rest_owned
            elif stream == net.owner[c]:
                claim = 1.0
            else:
                claim = net.presence[stream] * (tuning.stray if is_stray else tuning.rival)
            net.claims[stream, c] += tuning.claim_step * (claim - net.claims[stream, c])


@inner_kernel
def _share_bin(net: Record, k: int) -> tuple[float, float, float]:
    c, part, weights = net.bin_channel[k], net.bin_part[k], net.weights
    one = (weights[0, c] + part * (weights[0, c + 1] - weights[0, c])) * net.combs[0, k]
    two = (weights[1, c] + part * (weights[1, c + 1] - weights[1, c])) * net.combs[1, k]
    rest = weights[2, c] + part * (weights[2, c + 1] - weights[2, c])
    total = one + two + rest
    return one / total, two / total, rest / total


@inner_kernel
def _refit_weights(net: Record) -> None:
    """One step of expectation-maximisation: a comb that fits a channel's lines gains in it."""
    for c in range(CHANNELS):
        total = net.claims[0, c] + net.claims[1, c] + net.claims[2, c]
        for stream in range(GROUPS + 1):
            net.weights[stream, c] = net.claims[stream, c] / total
            net.found[stream, c] = 1e-20 * net.weights[stream, c]
    for k in range(1, MASK_BINS):
        c, part, size = net.bin_channel[k], net.bin_part[k], net.maps.line_power[k]
        for stream, share in enumerate(_share_bin(net, k)):
            net.found[stream, c] += (1 - part) * size * share
            net.found[stream, c + 1] += part * size * share
    for c in range(CHANNELS):
        total = net.found[0, c] + net.found[1, c] + net.found[2, c]
        for stream in range(GROUPS + 1):
            change = net.found[stream, c] / total - net.weights[stream, c]
            net.weights[stream, c] += net.tuning.refit * change


@record_kernel
def draw_masks(nets: Records, out: Complexes) -> None:
    net = nets[0]
    _claim_channels(net)
    for stream in range(GROUPS):
        if net.pitch_hz[stream] > 0:
            _refine_pitch(net, stream)
        _draw_comb(net, stream)
    _refit_weights(net)
    for k in range(MASK_BINS):
        for stream, share in enumerate(_share_bin(net, k)):
            net.shares[stream, k] += net.tuning.mask_step * (share - net.shares[stream, k])
    for stream in range(GROUPS + 1):
        for k in range(out.shape[1]):
            out[stream, k] = net.shares[stream, k] if k < MASK_BINS else net.weights[stream, -1]
