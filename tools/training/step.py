"""One training step: from a batch of scenes to gradients."""

import torch
from torch import Tensor, nn

from tools.training.front_end import FrontEnd
from tools.training.network import Network
from tools.training.precision import fastest_math, fastest_type

_CARRY_CHANCE = 0.6
_MAX_GRADIENT_NORM = 10.0


class GradientStep:
    """Most scenes start in the state that the last one left.

    The network thus learns to run without end, and to recover when the scene changes at once.
    """

    def __init__(
        self, network: Network, front_end: FrontEnd, loss: nn.Module, parts: Tensor
    ) -> None:
        """`parts` is a first batch, which gives the shape and the device."""
        self._network, self._front_end, self._loss = network, front_end, loss
        device, batch = parts.device, len(parts)
        blank = [*network.blank_states(batch), front_end.blank_sums(batch)]
        self._states = [state.to(device) for state in blank]
        self._parts = parts.clone()
        self._terms = torch.zeros(3, device=device)
        self._graph = self._record() if device.type == "cuda" else None

    def __call__(self, parts: Tensor) -> Tensor:
        """Fills the network's gradients, and returns the terms of the loss."""
        self._parts.copy_(parts)
        if self._graph:
            self._graph.replay()
        else:
            self._run()
        return self._terms

    def _record(self) -> torch.cuda.CUDAGraph:
        """The LSTMs launch thousands of tiny kernels; replaying them keeps the GPU busy."""
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(2):
                self._run()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self._run()
        return graph

    def _run(self) -> None:
        device, batch = self._parts.device, len(self._parts)
        carry = torch.rand(batch, 1, 1, device=device) < _CARRY_CHANCE
        *states, sums = (
            (state.unflatten(1, (batch, -1)) * carry).flatten(1, 2) for state in self._states
        )
        spectrum = self._front_end.analyse(self._parts.sum(1))
        features, gammatones, sums = self._front_end.features(spectrum, sums)
        features, gammatones = (x.to(fastest_type(device)) for x in (features, gammatones))
        with fastest_math(device):
            outputs, states = self._network(features, gammatones, states)
        terms = self._loss(outputs, spectrum, self._parts)
        self._network.zero_grad()
        # Under CUDA's autocast the LSTMs run in float16, whose small gradients would underflow.
        (terms.sum() * 256).backward()
        gradients = [p.grad for p in self._network.parameters() if p.grad is not None]
        for gradient in gradients:
            gradient.div_(256).nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT_NORM)
        for kept, state in zip(self._states, [*states, sums], strict=True):
            kept.copy_(state.detach().nan_to_num(0, 0, 0))
        self._terms.copy_(terms.detach())
