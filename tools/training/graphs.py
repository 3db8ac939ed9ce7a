"""Writes the network as the two ONNX graphs that the detector runs."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from stream_asa.dsp.gammatone import CHANNELS as GAMMATONE_CHANNELS
from stream_asa.plugins.detector.layout import BANDS, FEATURES
from tools.training.network import POSITIONS, WIDTH, Network, patches


class _Graph(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.owner = owner
        self.function = function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*inputs))


def write_graph(
    path: Path,
    owner: nn.Module,
    function: Callable[..., Sequence[Tensor]],
    inputs: dict[str, Tensor],
    outputs: list[str],
) -> None:
    """`function` computes the outputs from the inputs with the weights of `owner`."""
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter stores no source paths or stack traces in the file.
        torch.onnx.export(
            _Graph(owner, function).eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=outputs,
            opset_version=17,
            dynamo=False,
        )


def write_graphs(network: Network, folder: Path) -> None:
    def context(before: Tensor, now: Tensor, gammatones: Tensor, *states: Tensor) -> list[Tensor]:
        pair = torch.cat([patches(before), patches(now)], 1)
        return network.context.step(pair, gammatones, list(states))

    def head(features: Tensor, context: Tensor) -> Sequence[Tensor]:
        return network.head.forward(patches(features), context)

    folder.mkdir(parents=True, exist_ok=True)
    halves = [half.clone() for state in network.blank_states(1) for half in state]
    states = {f"state{number}": half for number, half in enumerate(halves)}
    write_graph(
        folder / "context.onnx",
        network.context,
        context,
        {
            "previous_features": torch.zeros(BANDS, FEATURES),
            "features": torch.zeros(BANDS, FEATURES),
            "gammatones": torch.zeros(1, GAMMATONE_CHANNELS),
            **states,
        },
        ["context", "next_context", *(f"{name}_out" for name in states)],
    )
    write_graph(
        folder / "head.onnx",
        network.head,
        head,
        {"features": torch.zeros(BANDS, FEATURES), "context": torch.zeros(POSITIONS, WIDTH)},
        ["shares", "mask_real", "mask_imag"],
    )
