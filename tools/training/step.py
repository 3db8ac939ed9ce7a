"""One training step: from a stretch of scenes to gradients."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils._pytree import tree_leaves, tree_map

from tools.training.front_end import HOP, FrontEnd, Heard
from tools.training.identity_loss import IdentityLoss, frame_means, slot_labels
from tools.training.loss import SHARE_STRIDE_HOPS, StemLoss, Truth, kinds
from tools.training.network import Network, Outputs, slot_masks
from tools.training.precision import fastest_math, fastest_type
from tools.training.recipe import BatchShape, Stage
from tools.training.scenes import SceneMixer
from tools.training.slot_loss import Pairs, SlotLoss

Terms = dict[str, Tensor]
States = list[list[Tensor]]

_CARRY_CHANCE = 0.3
_MAX_GRADIENT_NORM = 10.0
_LOSS_SCALE = 1024.0


class Batch(NamedTuple):
    heard: Heard
    truth: Truth
    identities: Tensor
    carries: Tensor
    """Which scenes go on from the state that the last step left."""


@torch.no_grad()
def batches(mixer: SceneMixer, shape: BatchShape, device: torch.device) -> Iterator[Batch]:
    """Some scenes start in the state that another left.

    The network thus learns to run without end, and to recover when the scene changes at once.
    """
    hops, count = shape.hops, shape.scenes
    front_end = FrontEnd(shape.steps * hops).to(device)
    sums = front_end.blank_sums(count).to(device)
    while True:
        scenes, carries = mixer.mix(), torch.rand(count, device=device) < _CARRY_CHANCE
        mix = scenes.parts.sum(1)
        spectrum = front_end.analyse(mix)
        heard, sums = front_end.hear(spectrum, sums * carries[:, None])
        power = front_end.band_power(front_end.analyse(kinds(scenes.parts), SHARE_STRIDE_HOPS))
        features, gammatones = (x.to(fastest_type(device)) for x in heard[:2])
        for first in range(0, shape.steps * hops, hops):
            now, samples = slice(first, first + hops), slice(first * HOP, (first + hops) * HOP)
            mean_power = mix[:, samples].square().mean(1) + 0.03 * mix.square().mean(1)
            scale = (mean_power + 1e-14).rsqrt()[:, None, None]
            truth = Truth(
                torch.view_as_real(spectrum[now]) * scale,
                scenes.parts[..., samples] * scale,
                scenes.dry_voice[:, samples] * scale[:, 0],
                power[now.start // SHARE_STRIDE_HOPS : now.stop // SHARE_STRIDE_HOPS] * scale**2,
            )
            stretch = Heard(features[now], gammatones[now], heard.relative_power[now])
            yield Batch(stretch, truth, scenes.identities, carries | (first > 0))


class Objective(nn.Module):
    """The network with its losses. Only the stage's parts learn."""

    def __init__(self, weights: dict[str, float], stage: Stage) -> None:
        super().__init__()
        self.network, self.weights, self.stage, front_end = Network(), weights, stage, FrontEnd(1)
        for name, part in self.network.named_children():
            part.requires_grad_(name in stage.parts)
        self.stem_loss = StemLoss(front_end, weights)
        self.slot_loss = SlotLoss(front_end, stage.order_hops)
        self.identity_loss = IdentityLoss()

    def compile_parts(self) -> None:
        """The compiler fuses what lies between the LSTMs, which it cannot take."""
        network = self.network
        blocks = [*network.context.across, *network.slot_context.across]
        for part in (network.head, network.slot_head, self.stem_loss, self.slot_loss, *blocks):
            part.compile(dynamic=False)

    def forward(self, batch: Batch, states: States) -> tuple[Terms, States]:
        heard, truth, weights, shape = batch.heard, batch.truth, self.weights, self.stage.batch
        with fastest_math(truth.parts.device):
            outputs, states = self.network(
                *heard[:2], states, shape.lookahead_scenes, self.stage.for_talkers
            )
        terms = self.stem_loss(outputs.stems, truth) if "head" in self.stage.parts else {}
        if outputs.late_stems:
            late_terms = self.stem_loss(outputs.late_stems, truth)
            terms["lookahead"] = weights["lookahead"] * sum(late_terms.values())
        if outputs.splits:
            slot_parts = truth.parts[-shape.slot_scenes :, : outputs.splits[0].shape[2]]
            pairs = Pairs.of(slot_parts, self.slot_loss.front_end)
            terms["slots"] = weights["slots"] * self.slot_loss(outputs.splits, pairs)
        if "identity" in self.stage.parts:
            terms["identity"] = weights["identity"] * self._identity_error(outputs, batch)
        return terms, states

    def _identity_error(self, outputs: Outputs, batch: Batch) -> Tensor:
        """It hears the separator's own slots, errors and all."""
        assert outputs.splits
        last, truth = slice(-self.stage.batch.slot_scenes, None), batch.truth
        with torch.no_grad(), fastest_math(truth.parts.device):
            shares, real, imag = (x[:, last] for x in outputs.stems)
            real, imag = slot_masks((shares, real, imag), outputs.splits)
            slots = self.slot_loss.front_end.synthesise(truth.spectrum[:, last], real, imag)
        slots, whole = functional.pad(slots, (0, HOP)), batch.heard.relative_power[:, last, None]
        labels = partial(slot_labels, slots, truth.parts[last, :4], batch.identities[last])
        own = frame_means((real * real + imag * imag) * whole)
        error: Tensor = self.identity_loss(self.network.identity, own, frame_means(whole), labels)
        return error


class GradientSteps:
    def __init__(self, objective: Objective, source: Iterator[Batch]) -> None:
        self._source, first = source, next(source)
        self._objective, device = objective, first.carries.device
        shape = objective.stage.batch
        blank = objective.network.blank_states(shape.scenes, shape.slot_scenes)
        self._states: States = tree_map(lambda state: state.to(device), blank)
        self._batch: Batch = tree_map(torch.clone, first)
        self._terms: Terms = {}
        self._graph = self._record() if device.type == "cuda" else None

    def __iter__(self) -> Iterator[Terms]:
        """Each step fills the gradients, and gives the terms of the loss."""
        if not self._graph:
            while True:
                self._run()
                yield self._terms
                self._batch = next(self._source)
        main, mixing = torch.cuda.current_stream(), torch.cuda.Stream()
        while True:
            mixing.wait_stream(main)
            self._graph.replay()
            with torch.cuda.stream(mixing):  # beside the LSTMs, which leave the GPU half idle
                batch = next(self._source)
            main.wait_stream(mixing)
            for kept, new in zip(tree_leaves(self._batch), tree_leaves(batch), strict=True):
                kept.copy_(new)
            yield self._terms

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

    def _carried(self, states: list[Tensor]) -> list[Tensor]:
        if not (count := states[-1].shape[1]):
            return states
        carries = self._batch.carries[-count:, None, None]
        return [(x.unflatten(1, (count, -1)) * carries).flatten(1, 2) for x in states]

    def _run(self) -> None:
        terms, after = self._objective(self._batch, [self._carried(x) for x in self._states])
        self._objective.zero_grad()
        # On a GPU the LSTMs run in float16, whose small gradients would underflow.
        (torch.stack([*terms.values()]).sum() * _LOSS_SCALE).backward()
        gradients = [p.grad for p in self._objective.parameters() if p.grad is not None]
        for gradient in gradients:
            gradient.div_(_LOSS_SCALE).nan_to_num_(0, 0, 0)
        torch.nn.utils.clip_grad_norm_(self._objective.parameters(), _MAX_GRADIENT_NORM)
        for kept, state in zip(tree_leaves(self._states), tree_leaves(after), strict=True):
            kept.copy_(state.detach().nan_to_num(0, 0, 0))
        self._terms = {name: term.detach() for name, term in terms.items()}
