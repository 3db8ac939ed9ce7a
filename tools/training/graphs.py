"""Writes the network as the ONNX graphs that the detector runs."""

import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from stream_asa.dsp.gammatone import CHANNELS as GAMMATONE_CHANNELS
from stream_asa.plugins.detector.layout import BANDS, PATCH_SIZE, POSITIONS
from stream_asa.plugins.slots import IDENTIFIED_SLOTS
from tools.training.describer import cues
from tools.training.identity import Identity
from tools.training.layers import WIDTH, Context
from tools.training.network import Network

_LARGE_WEIGHTS = 16_000  # the first layer, which suffers most, is smaller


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


def _write_context(path: Path, context: Context) -> None:
    def step(before: Tensor, now: Tensor, gammatones: Tensor, *states: Tensor) -> list[Tensor]:
        return context.step(torch.cat([before, now], 1), gammatones, list(states))

    heard = {name: torch.zeros(POSITIONS, PATCH_SIZE) for name in ("previous_patch", "patch")}
    halves = [half.clone() for state in context.blank_states(1) for half in state]
    states = {f"state{number}": half for number, half in enumerate(halves)}
    inputs = heard | {"gammatones": torch.zeros(1, GAMMATONE_CHANNELS)} | states
    write_graph(path, context, step, inputs, ["now", "next", *(f"{n}_out" for n in states)])


def _write_identity(path: Path, identity: Identity) -> None:
    def step(heard: Tensor, *states: Tensor) -> list[Tensor]:
        embeddings, weights, *after = identity(heard[None, :-1], heard[None, -1:], list(states))
        return [embeddings[0], weights[0], *after]

    states = {f"state{n}": x for n, x in enumerate(identity.blank_states(IDENTIFIED_SLOTS))}
    inputs = {"heard": torch.zeros(IDENTIFIED_SLOTS + 1, BANDS)} | states
    outputs = ["embeddings", "weights", *(f"{name}_out" for name in states)]
    write_graph(path, identity, step, inputs, outputs)


def _write_talker_graphs(folder: Path, network: Network) -> None:
    def cut(patch: Tensor, context: Tensor) -> list[Tensor]:
        activity = network.talker_head.activity(patch, context)
        return [network.talker_head.masks(activity), activity]

    def describe(*heard: Tensor) -> list[Tensor]:
        return [network.describer(cues(*heard))]

    wide = torch.zeros(POSITIONS, WIDTH)
    inputs = {"patch": torch.zeros(POSITIONS, PATCH_SIZE), "context": wide}
    write_graph(folder / "talker_head.onnx", network, cut, inputs, ["masks", "activity"])
    inputs = {"shares": torch.zeros(2, BANDS), "power": torch.zeros(1, BANDS), "activity": wide}
    write_graph(folder / "describer.onnx", network, describe, inputs, ["views"])


def write_graphs(network: Network, folder: Path) -> None:
    def named(*names: str) -> dict[str, Tensor]:
        return {n: torch.zeros(POSITIONS, PATCH_SIZE if "patch" in n else WIDTH) for n in names}

    def write_head(name: str, head: Callable[..., Tensor], *more: str) -> None:
        inputs = named("patch", "context", *more)
        write_graph(folder / f"{name}.onnx", network, lambda *x: [head(*x)], inputs, ["masks"])

    write_head("head", network.head)
    write_head("slot_head", network.slot_head)
    write_head("late_head", network.late, "between_patch", "its_patch", "its_context")
    for name in ("context", "slot_context", "talker_context"):
        _write_context(folder / f"{name}.onnx", getattr(network, name))
    _write_talker_graphs(folder, network)
    _write_identity(folder / "identity.onnx", network.identity)


def quantise(path: Path) -> None:
    """Stores the large matrices in 8 bits. Reading them costs more than multiplying."""
    graph = onnx.load(path).graph
    large = {tensor.name for tensor in graph.initializer if math.prod(tensor.dims) > _LARGE_WEIGHTS}
    # The quantiser first turns each Gemm into a MatMul of this name.
    nodes = [n.name + "_MatMul" * (n.op_type == "Gemm") for n in graph.node if large & set(n.input)]
    # With 7 bits, processors that lack VNNI cannot overflow.
    quantize_dynamic(path, path, nodes_to_quantize=nodes, per_channel=True, reduce_range=True)
