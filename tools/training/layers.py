"""The detector's layers: heavy contexts for every second hop, light heads for every hop.

Each module's `forward` takes whole sequences, time first, for training. Its `step` is the same
arithmetic for one hop of one stream, written in the few operators that ONNX runs quickly.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_asa.dsp.gammatone import CHANNELS as GAMMATONE_CHANNELS
from stream_asa.plugins.detector.layout import BANDS, FEATURES, PATCH_SIZE, POSITIONS, STRIDE_BANDS

WIDTH = 64
BLOCKS = 3
MIX_GROUPS = 4
SUMMARY_WIDTH = 8
FULL_BAND_WIDTH = 192
CORRECTION_RANGE = 2.0


def patches(features: Tensor) -> Tensor:
    """(..., bands, features) to (..., positions, patch): four bands and their neighbours."""
    rows = features.reshape(*features.shape[:-2], POSITIONS, STRIDE_BANDS * FEATURES)
    padded = functional.pad(rows, (0, 0, 1, 1))
    return torch.cat([padded[..., :-2, :], rows, padded[..., 2:, :]], -1)


class _CreditHiddenWeight(torch.autograd.Function):
    """Passes the gates on. The hidden weight's gradient follows from theirs."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, _weight: Tensor, earlier: list[Tensor]) -> Tensor:
        """`earlier` is given the hidden vector before each hop, once the LSTM has run."""
        ctx.earlier = earlier
        return gates.view_as(gates)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (of_gates,) = gradients
        return of_gates, (of_gates.mT @ ctx.earlier.pop()).sum(0, dtype=torch.float32), None


class Memory(nn.Module):
    """An LSTM over time. Its state is the hidden and cell vectors, stacked."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width)
        # A spread of forget biases gives time constants from a hop to a second from the start.
        self.lstm.get_parameter("bias_hh_l0").data[width : 2 * width] = torch.linspace(-1, 3, width)

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        run = self._on_gpu if x.is_cuda else self.lstm
        y, (hidden, cell) = run(x.flatten(1, -2), (state[:1], state[1:]))
        return y.reshape(*x.shape[:-1], -1), torch.cat([hidden, cell])

    def _on_gpu(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, list[Tensor]]:
        """cuDNN is very slow at its weights' gradients, so it is given only constants."""
        input_weight, hidden_weight, input_bias, hidden_bias = self.lstm.parameters()
        halves = [each.half() for each in state]
        earlier: list[Tensor] = []
        with torch.autocast("cuda", torch.float16, cache_enabled=False):
            gates = functional.linear(x, input_weight, input_bias + hidden_bias)
        gates = _CreditHiddenWeight.apply(gates, hidden_weight, earlier)  # type: ignore[no-untyped-call]
        identity = torch.eye(len(hidden_weight), dtype=torch.float16, device=x.device)
        weights = [identity, hidden_weight.detach().half()]
        with torch.autocast("cuda", enabled=False):
            y, *after = torch.lstm(gates, halves, weights, False, 1, 0.0, True, False, False)
        earlier.append(torch.cat([halves[0], y.detach()[:-1]]))
        return y, after

    def step(self, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        input_weight, hidden_weight, input_bias, hidden_bias = self.lstm.parameters()
        weight = torch.cat([input_weight, hidden_weight], 1)
        gates = functional.linear(torch.cat([x, hidden], 1), weight, input_bias + hidden_bias)
        write, keep, news, read = gates.split(self.lstm.hidden_size, 1)
        cell = keep.sigmoid() * cell + write.sigmoid() * news.tanh()
        return read.sigmoid() * cell.tanh(), cell


class AcrossFrequency(nn.Module):
    """Lets every position see the others, through one learned map per group of channels."""

    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.Parameter(torch.randn(MIX_GROUPS, POSITIONS, POSITIONS) / POSITIONS**0.5)
        self.gate = nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        groups = x.reshape(-1, POSITIONS, MIX_GROUPS, WIDTH // MIX_GROUPS)
        return self._merge(x, torch.einsum("gpq,nqgc->npgc", self.maps, groups))

    def step(self, x: Tensor) -> Tensor:
        groups = x.T.reshape(MIX_GROUPS, -1, POSITIONS)  # only plain matrices transpose quickly
        return self._merge(x, (groups @ self.maps.transpose(1, 2)).reshape(WIDTH, POSITIONS).T)

    def _merge(self, x: Tensor, mixed: Tensor) -> Tensor:
        gates = self.gate(torch.cat([x, mixed.reshape(x.shape)], -1))
        merged: Tensor = x + self.out(functional.glu(gates, -1))
        return merged


class Context(nn.Module):
    """Hears two hops at a time, and tells the head about this hop and the next."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * PATCH_SIZE, WIDTH)
        self.position = nn.Parameter(0.1 * torch.randn(POSITIONS, WIDTH))
        self.over_time = [Memory(WIDTH, WIDTH) for _ in range(BLOCKS)]
        self.across = [AcrossFrequency() for _ in range(BLOCKS)]
        self.blocks = nn.ModuleList([*self.over_time, *self.across])
        self.summarise = nn.Linear(WIDTH, SUMMARY_WIDTH)
        self.gather = nn.Linear(POSITIONS * SUMMARY_WIDTH + GAMMATONE_CHANNELS, FULL_BAND_WIDTH)
        self.full_band = Memory(FULL_BAND_WIDTH, FULL_BAND_WIDTH)
        self.scatter = nn.Linear(FULL_BAND_WIDTH, POSITIONS * SUMMARY_WIDTH)
        self.expand = nn.Linear(SUMMARY_WIDTH, WIDTH)
        self.broadcast = nn.Linear(FULL_BAND_WIDTH, WIDTH)
        self.out = nn.Linear(WIDTH, 2 * WIDTH)

    def blank_states(self, batch: int) -> list[Tensor]:
        shared = [torch.zeros(2, batch * POSITIONS, WIDTH) for _ in self.over_time]
        return [*shared, torch.zeros(2, batch, FULL_BAND_WIDTH)]

    def forward(
        self, pair: Tensor, gammatones: Tensor, states: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        x = self.embed(pair)
        x = (x + self.position.to(x.dtype)).relu()
        after = []
        for block in range(BLOCKS):
            y, state = self.over_time[block](x, states[block])
            after.append(state)
            x = self.across[block](x + y.to(x.dtype))
            if block == 0:
                scene, scene_state = self.full_band(self._gathered(x, gammatones), states[-1])
                x = self._scattered(x, scene)
        return self.out(x), [*after, scene_state]

    def step(self, pair: Tensor, gammatones: Tensor, states: list[Tensor]) -> list[Tensor]:
        """Returns the context of this hop, that of the next, then the states."""
        x = (self.embed(pair) + self.position).relu()
        after: list[Tensor] = []
        for block in range(BLOCKS):
            after += self.over_time[block].step(x, *states[2 * block : 2 * block + 2])
            x = self.across[block].step(x + after[-2])
            if block == 0:
                scene = self.full_band.step(self._gathered(x, gammatones), *states[-2:])
                x = self._scattered(x, scene[0])
        return [*self.out(x).split(WIDTH, 1), *after, *scene]

    def _gathered(self, x: Tensor, gammatones: Tensor) -> Tensor:
        summary = self.summarise(x).reshape(*gammatones.shape[:-1], -1)
        gathered: Tensor = self.gather(torch.cat([summary, gammatones], -1))
        return gathered.relu()

    def _scattered(self, x: Tensor, scene: Tensor) -> Tensor:
        local = self.expand(self.scatter(scene).reshape(*x.shape[:-1], SUMMARY_WIDTH))
        informed: Tensor = x + local + self.broadcast(scene).reshape(*x.shape[:-2], 1, WIDTH)
        return informed


class Head(nn.Module):
    """From this hop's features and the context: per stream and band, a logit and a correction.

    Each group's streams share a whole among themselves. It gives (..., 3, rows, bands): the shares,
    and the masks' real and imaginary parts.
    """

    def __init__(self, streams: int, groups: int = 1) -> None:
        super().__init__()
        self.streams, self.groups = streams, groups
        self.embed = nn.Linear(PATCH_SIZE, WIDTH)
        self.hidden = nn.Linear(WIDTH, WIDTH)
        self.out = nn.Linear(WIDTH, 3 * groups * streams * STRIDE_BANDS)
        self.out.weight.data *= 0.1
        self.unity = nn.Buffer(torch.tensor([1.0, 0]).reshape(2, 1, 1, 1), persistent=False)

    def forward(self, patch: Tensor, context: Tensor) -> Tensor:
        return self.masks(self.activity(patch, context))

    def activity(self, patch: Tensor, context: Tensor) -> Tensor:
        x = (self.embed(patch) + context).relu()
        activity: Tensor = x + self.hidden(x).relu()
        return activity

    def masks(self, activity: Tensor) -> Tensor:
        x = self.out(activity)
        x = x.reshape(*x.shape[:-2], BANDS, -1).transpose(-1, -2).float()
        x = x.reshape(*x.shape[:-2], 3, self.groups, self.streams, BANDS)
        logits, corrections = x.split([1, 2], -4)
        shares, turns = logits.softmax(-2), corrections.tanh()
        # The corrections sum to zero over the streams, and vanish where one has the whole band.
        centred = turns - (shares * turns).sum(-2, keepdim=True)
        masks = torch.cat([shares, shares * (self.unity + CORRECTION_RANGE * centred)], -4)
        return masks.reshape(*x.shape[:-4], 3, -1, BANDS)
