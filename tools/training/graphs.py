"""Writes the network as the ONNX graphs that the detector runs."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from stream_asa.dsp.gammatone import CHANNELS as GAMMATONE_CHANNELS
from stream_asa.plugins.detector.layout import BANDS, FEATURES
from stream_asa.plugins.slots import VoiceSlots
from tools.training.lookahead import LookaheadNetwork
from tools.training.network import POSITIONS, WIDTH, Masks, Network, patches
from tools.training.talkers.network import TalkerNetwork

_LARGE_WEIGHTS = 40_000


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
        outputs = network.hop(features, patches(features), context)
        return network.published(*outputs) if isinstance(network, TalkerNetwork) else outputs

    heard = {"features": torch.zeros(BANDS, FEATURES), "context": torch.zeros(POSITIONS, WIDTH)}
    masks = ["shares", "mask_real", "mask_imag"]
    folder /= "talkers" if isinstance(network, TalkerNetwork) else "stems"
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(network, LookaheadNetwork):

        def late(now: Tensor, told: Tensor, between: Tensor, its: Tensor, was: Tensor) -> Masks:
            return network.late(patches(now), told, patches(between), patches(its), was)

        earlier = {"between": "features", "its_features": "features", "its_context": "context"}
        inputs = heard | {name: heard[like].clone() for name, like in earlier.items()}
        write_graph(folder / "late_head.onnx", network, late, inputs, masks)
        return
    if isinstance(network, TalkerNetwork):
        masks += [field.name for field in fields(VoiceSlots)]
    write_graph(folder / "head.onnx", network, head, heard, masks)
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


def quantise(path: Path) -> None:
    """Stores the large matrices in 8 bits. Reading them costs more than multiplying."""
    graph = onnx.load(path).graph
    large = {tensor.name for tensor in graph.initializer if math.prod(tensor.dims) > _LARGE_WEIGHTS}
    # The quantiser first turns each Gemm into a MatMul of this name.
    nodes = [n.name + "_MatMul" * (n.op_type == "Gemm") for n in graph.node if large & set(n.input)]
    # With 7 bits, processors that lack VNNI cannot overflow.
    quantize_dynamic(path, path, nodes_to_quantize=nodes, per_channel=True, reduce_range=True)
