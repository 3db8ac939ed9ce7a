"""The identity network: from a slot's own spectrum, an embedding of who or what is in it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_asa.plugins.detector.layout import BANDS
from stream_asa.plugins.slots import EMBEDDING_SIZE

_WIDTH = 256
_DILATIONS = (1, 2, 4)  # with three taps each, they reach back 0.3 s
_SHAPE_FLOOR = 1e-5
_LEAST_AMPLITUDE_SHARE = 0.05  # a slot with less of the frame says nothing of who is there
_MASKED_BANDS = 14


class Identity(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BANDS + 2, _WIDTH)
        self.taps = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.hidden = nn.Linear(_WIDTH, _WIDTH)
        self.out = nn.Linear(_WIDTH, EMBEDDING_SIZE + 1)

    def blank_states(self, *batch: int) -> list[Tensor]:
        return [self.out.bias.new_zeros(2 * dilation, *batch, _WIDTH) for dilation in _DILATIONS]

    def forward(self, own: Tensor, whole: Tensor, states: list[Tensor]) -> list[Tensor]:
        """Takes relative band powers: the slots' (frames, ..., bands), and the mix's.

        Returns unit embeddings, their weights, and the states: each layer's recent inputs.
        """
        level = own.mean(-1, keepdim=True) + 1e-8
        share = (level / (whole.mean(-1, keepdim=True) + 1e-4)).clamp(max=1).sqrt()
        shape = (own / level + _SHAPE_FLOOR).log() / 4 + 1
        if self.training:  # there are few speakers, and it would learn their recordings by heart
            centre = BANDS * 2 * torch.rand_like(level[:1])
            bands = torch.arange(BANDS, device=own.device)
            shape = shape * ((bands - centre).abs() > _MASKED_BANDS / 2)
        x = self.embed(torch.cat([shape, level.log() / 4, share], -1))
        after = []
        for layer, dilation, past in zip(self.taps, _DILATIONS, states, strict=True):
            seen = torch.cat([past, functional.layer_norm(x, [_WIDTH])])
            after.append(seen[-2 * dilation :])
            taps = [seen[: -2 * dilation], seen[dilation:-dilation], seen[2 * dilation :]]
            x = x + layer(torch.cat(taps, -1)).relu()
        x = self.out(self.hidden(functional.layer_norm(x, [_WIDTH])).relu()).float()
        embeddings, trust = x.split([EMBEDDING_SIZE, 1], -1)
        weights = trust.sigmoid() * (share - _LEAST_AMPLITUDE_SHARE).relu()
        return [functional.normalize(embeddings, dim=-1), weights[..., 0], *after]
