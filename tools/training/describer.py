"""Describes the voice in each talker slot on every hop, so that the slots can be kept in order."""

import torch
from torch import Tensor, nn

from stream_asa.plugins.detector.layout import BANDS, POSITIONS, VIEW_DECAYS, VIEW_SIZE
from tools.training.layers import WIDTH

_HIDDEN = 160
_VIEWS = 1 + len(VIEW_DECAYS)
_ROW_VIEWS = [(row + 1) // 2 for row in range(2 * _VIEWS - 1)]  # flow, then queries and keys
_LEAST_AMPLITUDE_SHARE = 0.12  # a slot with less of the frame says nothing of who is talking


def cues(shares: Tensor, power: Tensor, activity: Tensor) -> Tensor:
    """What each slot is described by. The last is its share of the frame's amplitude.

    Takes the slots' shares (..., 2, bands), the mix's relative power (..., 1, bands), and the
    talker head's activity (..., positions, width).
    """
    own = shares * shares * power
    size = own.sum(-1, keepdim=True) + 1e-8
    part = (size / (power.sum(-1, keepdim=True) + 1e-4)).sqrt()
    shape = (own / size + 1e-8).sqrt().sqrt()
    attention = (shape * shares).reshape(*shape.shape[:-1], POSITIONS, -1).sum(-1)
    pooled = (attention / (attention.sum(-1, keepdim=True) + 1e-6)) @ activity
    # The activity means another thing to each slot, so each has inputs of its own for it.
    first, second = torch.eye(2, device=shares.device)[..., None]
    return torch.cat([shape, first * pooled, second * pooled, 0.1 * size.log(), part], -1)


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BANDS + 2 * WIDTH + 2, _HIDDEN)
        self.place = nn.Parameter(torch.zeros(2, _HIDDEN))
        self.hidden = nn.Linear(_HIDDEN, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, _VIEWS * VIEW_SIZE + 1)
        self.log_gains = nn.Parameter(torch.zeros(len(_ROW_VIEWS), 1))
        self.leans = nn.Parameter(torch.zeros(_VIEWS, 1))

    def forward(self, heard: Tensor) -> Tensor:
        """From `cues`, to what `follow` takes."""
        x = self.embed(heard)
        x = (x + self.place.to(x.dtype)).relu()
        views, trust = self.out(x + self.hidden(x).relu()).float().split(_VIEWS * VIEW_SIZE, -1)
        views = views.reshape(*views.shape[:-1], _VIEWS, VIEW_SIZE)
        views = views / views.norm(dim=-1, keepdim=True)
        trust = trust.sigmoid() * (heard[..., -1:] - _LEAST_AMPLITUDE_SHARE).relu()
        # A key's last value counts how much has been heard. The flow's leans to the first slot,
        # and a query's to a slot of which little has been heard.
        leans = self.leans[1:]
        lasts = torch.cat([leans, torch.ones_like(leans)], 1).reshape(-1, 1)
        lasts = torch.cat([self.leans[:1], lasts])
        rows = torch.cat([views[..., _ROW_VIEWS, :], lasts.expand(*views.shape[:-2], -1, 1)], -1)
        return torch.mul(rows * self.log_gains.exp(), trust[..., None])
