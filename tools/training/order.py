"""How the talker slots are kept in order, with gradients, and what that is taught."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stream_asa.dsp.arrays import Floats, Records
from stream_asa.dsp.jit import kernel
from stream_asa.plugins.detector.layout import MOST_LOG_ODDS, VIEW_DECAYS, VIEW_SIZE
from stream_asa.plugins.detector.order import ORDER, follow
from tools.training.front_end import one_hop_ago

_FLOOR_POWER = 0.01


@kernel
def _follow_all(orders: Records, views: Floats, chances: Floats) -> None:
    for hop in range(len(views)):
        for scene in range(orders.size):
            chances[hop, scene] = follow(orders[scene], views[hop, scene])


def chances_in_order(views: Tensor) -> Tensor:
    """(hops, batch), as the engine finds them."""
    chances = np.zeros(views.shape[:2], np.float32)
    _follow_all(np.zeros(views.shape[1], ORDER), views.detach().cpu().numpy(), chances)
    return torch.from_numpy(chances).to(views.device)


@kernel
def _accumulate(kept: Floats, values: Floats) -> None:
    for hop in range(1, len(values)):
        for i in range(values.shape[1]):
            values[hop, i] += kept[hop, i] * values[hop - 1, i]


def _accumulated(kept: Tensor, values: Tensor) -> Tensor:
    sums = values.detach().cpu().clone(memory_format=torch.contiguous_format)
    _accumulate(kept.cpu().expand_as(sums).flatten(1).numpy(), sums.flatten(1).numpy())
    return sums.to(values.device)


class _FadingSum(torch.autograd.Function):
    """Over hops: each sum is its value, and the part `kept` of the sum before."""

    @staticmethod
    def forward(ctx: Any, kept: Tensor, values: Tensor) -> Tensor:
        ctx.kept = kept
        return _accumulated(kept, values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, _accumulated(ctx.kept.flip(0).roll(1, 0), gradients[0].flip(0)).flip(0)


_fading_sum: Callable[[Tensor, Tensor], Tensor] = _FadingSum.apply


def log_odds(views: Tensor, chances: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Those of `follow`, with gradients, given the chances by which it filed what it heard.

    They are: of no swap since the last hop, of being in order by this hop alone, and in all.
    """
    first, second = views.unbind(2)
    contrast = first - second
    flow = (contrast[:, :, 0, :-1] * one_hop_ago(contrast[:, :, 0, :-1])).sum(-1)
    lead = chances[..., None, None] * contrast[:, :, 2::2]
    filed = torch.stack([second[:, :, 2::2] + lead, first[:, :, 2::2] - lead], 2)
    decays = views.new_tensor(VIEW_DECAYS)[None, None, None, :, None]
    sums, amounts = _fading_sum(decays, one_hop_ago(filed)).split(VIEW_SIZE, -1)
    known = torch.cat([sums, -torch.ones_like(amounts)], -1) / (amounts + 1)
    evidence = (contrast[:, :, 1::2] * (known[:, :, 0] - known[:, :, 1])).sum((-2, -1))
    evidence = evidence + contrast[:, :, 0, -1] / (amounts[:, :, :, -1, 0].sum(-1) + 1) ** 2

    # The recursion is known already, so its gradient is that of its tangent.
    belief, stays = one_hop_ago(2 * chances.detach() - 1), (flow / 2).tanh()
    fresh = 2 * (belief * stays).atanh() + evidence
    is_free = one_hop_ago(fresh.detach().abs() < MOST_LOG_ODDS)
    kept = (is_free * stays * (1 - belief**2) / (1 - (belief * stays) ** 2)).detach()
    change = _fading_sum(kept, fresh - fresh.detach())
    return flow, evidence, fresh.detach() + change


def order_errors(views: Tensor, errors: Tensor, is_taught: Tensor) -> dict[str, Tensor]:
    """errors: (hops, batch, 3), each hop's error as a polynomial in the belief.

    Scenes that are taught file each hop rightly. The others live with their own mistakes, and may
    have their talkers either way round.
    """
    fixed, slope, bend = errors.unbind(-1)
    truth, stakes = -slope.sign(), slope.abs() ** 0.6
    stakes = stakes / (stakes.sum(0) + 1e-20)
    rightly = (1 - 0.999 * (slope / (bend + 1e-12)).clamp(-1, 1)) / 2
    flow, evidence, odds = log_odds(views, torch.where(is_taught, rightly, chances_in_order(views)))
    belief = (odds / 2).tanh()
    side = torch.where(is_taught, 1, -(belief * slope).sum(0).sign()).detach()
    error = (fixed + side * belief * slope + belief**2 * bend).sum(0).clamp(min=0)
    # The views must also serve alone, as they have to after a pause.
    mistakes = sum(functional.softplus(-side * truth * x) for x in (odds, 3 * evidence))
    breaks = functional.softplus(-truth * one_hop_ago(truth) * flow)
    return {
        "order": 10 * (error[~is_taught] + _FLOOR_POWER).log10().mean(),
        "mistakes": (stakes * mistakes).sum(0).mean(),
        "flow": ((stakes * one_hop_ago(stakes)).sqrt() * breaks).sum(0).mean(),
    }
