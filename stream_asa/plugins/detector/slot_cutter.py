"""Cuts the voice, and for `sources` the tonal sound, into two slots, and says who is in them."""

import numpy as np

from stream_asa.dsp.arrays import Complexes, Doubles, Floats, Ints, Records
from stream_asa.dsp.framing import HOP_S, Framing
from stream_asa.dsp.jit import record_kernel
from stream_asa.plugins.detector.features import Features
from stream_asa.plugins.detector.layout import BANDS, IDENTITY_HOPS, KINDS, SLOTS
from stream_asa.plugins.detector.masks import Masks, spread
from stream_asa.plugins.detector.network import Network, blank_outputs, bound, in_turns, session
from stream_asa.plugins.detector.order import ORDER, follow
from stream_asa.plugins.slots import IDENTIFIED_SLOTS, SLOT_KINDS, Slots

# The networks rest while what they cut is so far under its recent peak, or under the whole sound.
_UNDER_PEAK, _UNDER_WHOLE = 10 ** (-30 / 10), 10 ** (-30 / 10)
_PEAK_DECAY = 10 ** (-10 * HOP_S / 10)  # 10 dB a second


class SlotCutter:
    def __init__(
        self, framing: Framing, features: Features, kinds: Floats, delay_hops: int, of_talkers: bool
    ) -> None:
        """Each `update` reads these anew. `kinds` are for the frame `delay_hops` back."""
        self._network = Network(features, "talker_" if of_talkers else "slot_")
        self._kinds, self._newest = kinds, [features.powers, *self._network.outputs]
        self._waiting = [[x.copy() for x in self._newest] for _ in range(delay_hops)]
        self._due = [x.copy() for x in self._newest] if delay_hops else self._newest
        self._powers, self._splits, *activity = self._due
        self._masks = masks = Masks(framing, len(SLOTS if of_talkers else SLOT_KINDS))
        self.shares = masks.on_bands[0]
        self._peak, self._hops = np.zeros(1), 0
        self._of_talkers, self._orders = of_talkers, np.zeros(1, ORDER)
        if of_talkers:
            (self._views,) = blank_outputs(session("describer"))
            cues = [self.shares[:2], self._powers[1:], *activity]
            self._describe = bound(session("describer"), cues, [self._views])

        # Each slot's mean relative power since the last embedding, and then the mix's.
        self._heard = np.zeros((IDENTIFIED_SLOTS + 1, BANDS), np.float32)
        graph, self._has_heard, self._turn = session("identity"), False, 0
        outputs = blank_outputs(graph)
        others = [*outputs[:2], *blank_outputs(graph)[2:]]
        self._identify = in_turns(graph, [[self._heard]] * 2, [outputs, others])
        band_power = np.zeros((len(masks.on_bins), BANDS), np.float32)
        self.slots = Slots(masks.on_bins, band_power, embeddings=outputs[0], weights=outputs[1])

    def update(self) -> None:
        masks, slots, powers = self._masks, self.slots, self._powers
        is_awake = has_sound_to_cut(self._kinds, self._splits.shape[1] // 2, powers, self._peak)
        if is_awake:
            self._network.step()
        if self._waiting:
            oldest = self._waiting[self._hops % len(self._waiting)]
            for due, waiting, newest in zip(self._due, oldest, self._newest, strict=True):
                due[:], waiting[:] = waiting, newest
        _cut(self._kinds, self._splits, masks.on_bands)
        if self._of_talkers:
            if is_awake:
                self._describe()
            _put_in_order(self._orders, self._views, is_awake, masks.on_bands)
        _finish(
            masks.on_bands, *masks.neighbours, powers, masks.on_bins, slots.band_power, self._heard
        )

        self._hops, self._has_heard = self._hops + 1, self._has_heard or is_awake
        slots.is_fresh = self._hops % IDENTITY_HOPS == 0
        if slots.is_fresh:
            if self._has_heard:
                self._identify[self._turn]()
                self._turn = 1 - self._turn
            else:
                slots.weights[:] = 0
            self._heard[:], self._has_heard = 0, False

    def forget(self) -> None:
        """The order's memory stays, so that a talker comes back to their slot."""
        self._network.forget()


@record_kernel
def has_sound_to_cut(kinds: Floats, cut_kinds: int, powers: Floats, peak: Doubles) -> bool:
    own = whole = np.float32(0)
    for kind in range(cut_kinds):
        for band in range(BANDS):
            own += kinds[0, kind, band] ** 2 * powers[0, band]
    for band in range(BANDS):
        whole += powers[0, band]
    peak[0] = max(_PEAK_DECAY * peak[0], own, 1e-30)
    return bool(own > max(_UNDER_PEAK * peak[0], _UNDER_WHOLE * whole))


@record_kernel
def _cut(kinds: Floats, splits: Floats, slots: Floats) -> None:
    """The first kinds get two slots, the next one each, and the last slot has all that are left."""
    pairs = splits.shape[1] // 2
    for slot in range(2 * pairs):
        kind = slot // 2
        for band in range(BANDS):
            re, im = kinds[1, kind, band], kinds[2, kind, band]
            by_re, by_im = splits[1, slot, band], splits[2, slot, band]
            re, im = re * by_re - im * by_im, re * by_im + im * by_re
            slots[0, slot, band] = kinds[0, kind, band] * splits[0, slot, band]
            slots[1, slot, band], slots[2, slot, band] = re, im
    for part in range(3):
        for kind in range(pairs, len(KINDS)):
            slot = kind + pairs
            whole, row = kinds[part, kind], slots[part, min(slot, slots.shape[1] - 1)]
            for band in range(BANDS):
                row[band] = whole[band] if slot < slots.shape[1] else row[band] + whole[band]


@record_kernel
def _put_in_order(orders: Records, views: Floats, is_described: bool, slots: Floats) -> None:
    if not is_described:  # as a silence is
        for i in range(views.size):
            views.flat[i] = 0
    swapped = np.float32(1 - follow(orders[0], views))
    for part in range(3):
        first, second = slots[part, 0], slots[part, 1]
        for band in range(BANDS):
            moved = swapped * (first[band] - second[band])
            first[band], second[band] = first[band] - moved, second[band] + moved


@record_kernel
def _finish(
    slots: Floats,
    lower: Ints,
    upper_part: Floats,
    powers: Floats,
    on_bins: Complexes,
    band_power: Floats,
    heard: Floats,
) -> None:
    spread(slots, lower, upper_part, on_bins)
    for slot in range(len(band_power)):
        for band in range(BANDS):
            passed = slots[1, slot, band] ** 2 + slots[2, slot, band] ** 2
            band_power[slot, band] = passed * powers[0, band]
            if slot < IDENTIFIED_SLOTS:
                heard[slot, band] += passed * powers[1, band] / IDENTITY_HOPS
    for band in range(BANDS):
        heard[-1, band] += powers[1, band] / IDENTITY_HOPS
