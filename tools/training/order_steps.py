"""Trains the describer alone, on a pool of scenes that the talker model has cut."""

from collections import deque
from collections.abc import Iterator
from itertools import count, islice

import torch
from torch import Tensor

from stream_asa.plugins.detector.layout import HEARD_BINS
from tools.training.front_end import FrontEnd
from tools.training.network import Network, talker_cues
from tools.training.order import order_errors
from tools.training.precision import fastest_math
from tools.training.slot_loss import Pairs
from tools.training.step import Batch, Objective, Terms

# Cutting a scene takes far longer than learning from it, so each is used many times.
_POOL_SCENES, _STEPS_PER_BATCH = 4000, 8
_TAUGHT_SHARE = 0.25
_ENTRY_SHARE = 0.01


@torch.no_grad()
def overheard(network: Network, batch: Batch, front_end: FrontEnd) -> tuple[Tensor, Tensor]:
    """The slots' cues, and `order_errors`' polynomials with the earlier talker as the first."""
    heard, scenes = batch.heard, len(batch.carries)
    blank = [[x.to(batch.carries.device) for x in y] for y in network.blank_states(scenes, scenes)]
    with fastest_math(batch.carries.device):
        outputs = network(*heard[:2], blank, 0, for_talkers=True)[0]
    assert outputs.splits
    pairs = Pairs.of(batch.truth.parts[:, :2], front_end)
    real, imag = (pairs.contrast(x) for x in outputs.splits[1:])
    both = pairs.spectrum[:, :, :HEARD_BINS].square().sum(-1) @ front_end.to_bins.T[:HEARD_BINS]
    each, total = pairs.powers, both.sum((0, 2)) + 1e-9
    first, second = (each.cumsum(0) < _ENTRY_SHARE * total[:, None]).sum(0).unbind(-1)
    errors = [
        2 * each.sum(-1) - both.sum(-1),
        (real * pairs.lead).sum(-1) * torch.where(first <= second, -2, 2),
        ((real * real + imag * imag) * both).sum(-1),
    ]
    cues = talker_cues(outputs, heard.relative_power)
    return cues.bfloat16(), torch.stack(errors, -1) / (4 * total[:, None])


def order_steps(objective: Objective, source: Iterator[Batch]) -> Iterator[Terms]:
    """`source` gives whole scenes."""
    network, scenes = objective.network, objective.stage.batch.scenes
    pool: deque[tuple[Tensor, Tensor]] = deque(maxlen=_POOL_SCENES)
    for step in count():
        for batch in islice(source, step % _STEPS_PER_BATCH == 0):
            cues, errors = overheard(network, batch, objective.slot_loss.front_end)
            pool.extend(zip(cues.unbind(1), errors.unbind(1), strict=True))
        drawn = [pool[each] for each in torch.randint(len(pool), (scenes,)).tolist()]
        cues, errors = (torch.stack(each, 1) for each in zip(*drawn, strict=True))
        with fastest_math(cues.device):
            views = network.describer(cues.float())
        is_taught = torch.arange(scenes, device=cues.device) < _TAUGHT_SHARE * scenes
        terms = order_errors(views, errors, is_taught)
        objective.zero_grad()
        torch.stack([objective.weights[name] * x for name, x in terms.items()]).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.describer.parameters(), 1.0)
        yield {name: term.detach() for name, term in terms.items()}
