"""The detector's network with two voice slots, and a description of the voice in each."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_asa.plugins.detector.layout import BANDS, KINDS, PITCHES_HZ, SLOTS
from stream_asa.plugins.slots import EMBEDDING_SIZE, VIEWS
from tools.training.network import POSITIONS, STRIDE_BANDS, WIDTH, Network

_HIDDEN = 160
_LEAST_AMPLITUDE_SHARE = 0.12  # a slot with less of the frame says nothing of who is talking


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Linear(WIDTH, 2 * WIDTH)
        self.embed = nn.Linear(BANDS + WIDTH + 2, _HIDDEN)
        self.hidden = nn.Linear(_HIDDEN, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, VIEWS * EMBEDDING_SIZE + 1 + len(PITCHES_HZ))

    def forward(self, features: Tensor, activity: Tensor, shares: Tensor) -> list[Tensor]:
        """Per slot: unit embeddings, how far to trust them, and logits of the pitch."""
        amplitude = torch.exp(math.log(10) * (features[..., 0].float() - 1)).unsqueeze(-2)
        own = shares[..., :2, :] * amplitude
        size = (own * own).sum(-1, keepdim=True) + 1e-8
        part = (size / ((amplitude * amplitude).sum(-1, keepdim=True) + 1e-8)).sqrt()
        shape = (own / size.sqrt() + 1e-4).sqrt()
        loudness = (own * own * features[..., 3].unsqueeze(-2)).sum(-1, keepdim=True) / size

        attention = (shape * shares[..., :2, :]).reshape(*shape.shape[:-1], POSITIONS, -1).sum(-1)
        pooled = (attention / (attention.sum(-1, keepdim=True) + 1e-6)) @ activity
        both = self.own(pooled)
        pooled = torch.cat([both[..., :1, :WIDTH], both[..., 1:, WIDTH:]], -2)
        x = self.embed(torch.cat([3 * shape, pooled, part, loudness], -1)).relu()
        x = self.out(x + self.hidden(x).relu()).float()
        views, trust, pitch = x.split([VIEWS * EMBEDDING_SIZE, 1, len(PITCHES_HZ)], -1)
        views = functional.normalize(views.reshape(*views.shape[:-1], VIEWS, -1), dim=-1)
        return [views, (trust.sigmoid() * (part - _LEAST_AMPLITUDE_SHARE).relu())[..., 0], pitch]


class TalkerNetwork(Network):
    def __init__(self) -> None:
        super().__init__(len(SLOTS))
        self.describer = Describer()
        # What the tracker makes of each view: logs of its gain, and its likeness by chance.
        self.log_gains = nn.Parameter(torch.tensor([2.5, -1.0, -1.0]))
        self.chance_likeness = nn.Parameter(torch.full((VIEWS,), 0.4))

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """The weights of the stems model serve too: both slots then begin as its voice."""
        if "log_gains" not in weights:
            for name in ("head.out.weight", "head.out.bias"):
                rows = weights[name].unflatten(0, (STRIDE_BANDS, 3, len(KINDS)))
                weights[name] = 0.5 * rows[:, :, [0, 0, -1]].flatten(0, 2) + self.get_parameter(
                    name
                )
        self.load_state_dict(self.state_dict() | weights)

    def hop(self, features: Tensor, patch: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        activity = self.head.activity(patch, context)
        masks = self.head.masks(activity)
        return *masks, *self.describer(features, activity, masks[0].detach())

    def published(self, *outputs: Tensor) -> tuple[Tensor, ...]:
        """For one hop: the outputs with the pitches in Hz, and then the tracker's constants."""
        *others, trust, logits = outputs
        sharp = (4 * logits).softmax(-1)
        pitch_hz = (sharp * torch.tensor(PITCHES_HZ).float()).sum(-1)
        tied = 0 * trust[:1]  # a graph's outputs must come from its inputs
        return *others, trust, pitch_hz, self.log_gains.exp() + tied, self.chance_likeness + tied
