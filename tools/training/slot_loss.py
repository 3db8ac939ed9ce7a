"""What the slots are taught: to part two sounds of a kind, in either order."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from stream_asa.plugins.detector.layout import HEARD_BINS
from tools.training.front_end import HOP, FrontEnd, power
from tools.training.network import Masks
from tools.training.precision import fastest_math

_LONE_WEIGHT = 0.25
_PRESENT_POWER, _FLOOR_POWER = 1e-3, 2e-3


class Pairs(NamedTuple):
    """Two sounds of one kind from each scene. Either may be silent."""

    is_tonal: Tensor
    sounds: Tensor
    """(batch, 2, samples)."""
    spectrum: Tensor
    """Of their sum: (hops, batch, bins, 2)."""
    lead: Tensor
    """(hops, batch, bands): how much more of that sum's power the first has than the second."""
    powers: Tensor
    """(hops, batch, 2)."""

    @classmethod
    def of(cls, parts: Tensor, front_end: FrontEnd) -> "Pairs":
        """Takes two voices, and maybe two tonal sounds. A pair comes before a louder lone sound."""
        both = parts.unflatten(1, (-1, 2))
        is_tonal = (both.square().mean(-1) + 1e-14).log().sum(-1).argmax(1) > 0
        sounds = torch.where(is_tonal[:, None, None], both[:, -1], both[:, 0])
        spectra = front_end.analyse(sounds)
        first, second = spectra.unbind(2)
        spectrum = first + second
        lead = ((first - second) * spectrum.conj()).real[..., :HEARD_BINS]
        lead = lead @ front_end.to_bins.T[:HEARD_BINS]
        return cls(is_tonal, sounds, torch.view_as_real(spectrum), lead, power(spectra).sum(-1))

    def contrast(self, rows: Tensor) -> Tensor:
        """From (hops, batch, slots, bands): the pair's first slot less its second."""
        contrasts = rows[:, :, ::2] - rows[:, :, 1::2]
        return torch.where(self.is_tonal[:, None], contrasts[:, :, -1], contrasts[:, :, 0])


class SlotLoss(nn.Module):
    """The slots are scored in whichever order fits each stretch of `order_hops`.

    Over long stretches the network learns to keep a sound in its slot, but it hedges wherever it
    is unsure of the order. With a single hop it cuts sharply, and the describer finds the order.
    """

    def __init__(self, front_end: FrontEnd, order_hops: int) -> None:
        super().__init__()
        self.front_end, self._order_hops = front_end, order_hops

    def forward(self, splits: Masks, pairs: Pairs) -> Tensor:
        """The two slots add up to their kind, so the error of one is that of the other."""
        real, imag = (pairs.contrast(x) for x in splits[1:])
        fit = (real.detach() * pairs.lead).sum(-1).unflatten(0, (-1, self._order_hops)).sum(1)
        order = torch.where(fit >= 0, 0.5, -0.5).repeat_interleave(self._order_hops, 0)
        with fastest_math(real.device):
            heard = self.front_end.synthesise(
                pairs.spectrum, *((order[..., None] * x)[:, :, None] for x in (real, imag))
            )
        error = heard + 0.5 * pairs.sounds[..., :-HOP].diff(dim=1)
        present = pairs.sounds.square().mean(-1) > _PRESENT_POWER
        weights = torch.where(present.all(1), 1.0, _LONE_WEIGHT * present.any(1))
        return (weights * 10 * (error.square().mean((1, 2)) + _FLOOR_POWER).log10()).mean()
