"""The detector's whole network. A preset runs only the parts that it needs."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from stream_asa.plugins.detector.layout import HEAD_ROWS, LOOKAHEAD_HOPS, PATCH_SIZE
from tools.training.describer import Describer, cues
from tools.training.identity import Identity
from tools.training.layers import WIDTH, Context, Head, patches

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.pt")

Masks = tuple[Tensor, Tensor, Tensor]
"""The shares, and the masks' real and imaginary parts, each (hops, batch, rows, bands)."""


@dataclass
class Outputs:
    stems: Masks
    late_stems: Masks | None = None
    splits: Masks | None = None
    """The parts of the voice in its two slots, then any of the tonal sound in its two."""
    activity: Tensor | None = None
    """Of the head that made the splits."""


def _later(x: Tensor, hops: int) -> Tensor:
    return torch.cat([x[hops:], x[-hops:]])


def _per_hop(context: Tensor) -> Tensor:
    return torch.stack(context.split(WIDTH, -1), 1).flatten(0, 1)


def _unstacked(masks: Tensor) -> Masks:
    shares, real, imag = masks.unbind(-3)
    return shares, real, imag


def with_whole_voice(rows: Tensor) -> Tensor:
    """From the head's rows to the four kinds."""
    return torch.cat([rows[..., :1, :] + rows[..., -1:, :], rows[..., 1:-1, :]], -2)


def slot_masks(stems: Masks, splits: Masks) -> tuple[Tensor, Tensor]:
    """The real and imaginary parts of the masks of the voice slots and any tonal slots."""
    _, c, d = splits
    kinds = c.shape[-2] // 2
    a, b = (with_whole_voice(x)[..., :kinds, :].repeat_interleave(2, -2) for x in stems[1:])
    return a * c - b * d, a * d + b * c


def talker_cues(outputs: Outputs, relative_power: Tensor) -> Tensor:
    assert outputs.splits
    assert outputs.activity is not None
    shares = with_whole_voice(outputs.stems[0])[..., :1, :] * outputs.splits[0]
    return cues(shares, relative_power[:, :, None], outputs.activity.float())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.context = Context()
        self.head = Head(len(HEAD_ROWS))
        self.hindsight = nn.Sequential(
            nn.Linear(3 * PATCH_SIZE + 2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.slot_context = Context()
        self.slot_head = Head(2, groups=2)
        self.talker_context = Context()
        self.talker_head = Head(2)
        self.describer = Describer()
        self.identity = Identity()

    def blank_states(self, batch: int, slot_batch: int) -> list[list[Tensor]]:
        return [self.context.blank_states(batch), self.slot_context.blank_states(slot_batch)]

    def take(self, weights: dict[str, Tensor], parts: list[str]) -> None:
        taken = {name: tensor for name, tensor in weights.items() if name.split(".")[0] in parts}
        self.load_state_dict(self.state_dict() | taken)

    def forward(
        self,
        features: Tensor,
        gammatones: Tensor,
        states: list[list[Tensor]],
        late_batch: int,
        for_talkers: bool = False,
    ) -> tuple[Outputs, list[list[Tensor]]]:
        """Takes (hops, batch, ...), hops even. The slots are for as many of the last scenes as
        have states, and the late masks for the first `late_batch`."""
        patch = patches(features)
        previous = torch.cat([torch.zeros_like(patch[:1]), patch[1:-1:2]])
        pair = torch.cat([previous, patch[::2]], -1)
        context, after = self.context(pair, gammatones[::2], states[0])
        told = _per_hop(context)

        outputs = Outputs(_unstacked(self.head(patch, told)))
        slots_after = states[1]
        if slot_batch := states[1][-1].shape[1]:
            last = slice(-slot_batch, None)
            listener = self.talker_context if for_talkers else self.slot_context
            head = self.talker_head if for_talkers else self.slot_head
            context, slots_after = listener(pair[:, last], gammatones[::2, last], states[1])
            outputs.activity = head.activity(patch[:, last], _per_hop(context))
            outputs.splits = _unstacked(head.masks(outputs.activity))
        if late_batch:
            its = patch[:, :late_batch], told[:, :late_batch]
            newest = _later(its[0], LOOKAHEAD_HOPS), _later(its[1], LOOKAHEAD_HOPS)
            outputs.late_stems = _unstacked(self.late(*newest, _later(its[0], 1), *its))
        return outputs, [after, slots_after]

    def late(
        self,
        patch: Tensor,
        context: Tensor,
        between: Tensor,
        its_patch: Tensor,
        its_context: Tensor,
    ) -> Tensor:
        """For the frame that is two hops older than `patch`."""
        since = self.hindsight(torch.cat([patch, between, its_patch, context, its_context], -1))
        return self.head.forward(its_patch, its_context + since)
