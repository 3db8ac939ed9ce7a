"""Draws excerpts from a bank, by the recipe's pools."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor

from tools.training.acoustics import RATE
from tools.training.bank import Bank, Recording
from tools.training.recipe import Recipe

MAX_IDENTITIES = 5120
UNKNOWN = -1
"""The identity of a recording that is not of one person or one instrument."""
# Playback speeds in 32nds, which keep the FFT sizes smooth.
VOICE_SPEEDS = (25, 28, 30, 32, 35, 40)
BLOCK_SAMPLES = 64
_INSTRUMENT_KINDS = ("tonal", "melody", "siren", "alarm")
_LONGEST_CLASS_S, _LENGTH_EXPONENT = 600, 0.6
_FULL_BAND_HZ, _FULL_BAND_WEIGHT = 10_000, 1.5


def _chances(recordings: list[Recording], source_weights: dict[str, float]) -> Tensor:
    """Longer classes hold more variety, but a few speakers must not fill the batches."""
    totals: Counter[tuple[str, str]] = Counter()
    for each in recordings:
        totals[each.kind, each.name] += each.length
    chances = []
    for each in recordings:
        total = totals[each.kind, each.name]
        weight = min(total / RATE, _LONGEST_CLASS_S) ** _LENGTH_EXPONENT * each.length / total
        if each.kind == "speech" and each.bandwidth_hz > _FULL_BAND_HZ:
            weight *= _FULL_BAND_WEIGHT
        chances.append(weight * source_weights.get(each.source, 1))
    return torch.tensor(chances)


def first_identities(recordings: list[Recording]) -> list[int]:
    """Each recording's first identity. A voice has one for each speed."""
    first: dict[tuple[str, str], int] = {}
    count = 0
    for each in recordings:
        if (each.kind, each.name) in first or each.name.startswith("mixed:"):
            continue
        if each.kind in ("speech", *_INSTRUMENT_KINDS):
            first[each.kind, each.name] = count
            count += len(VOICE_SPEEDS) if each.kind == "speech" else 1
    if count > MAX_IDENTITIES:
        raise SystemExit(f"The bank holds {count} identities. Raise MAX_IDENTITIES to that.")
    return [first.get((each.kind, each.name), UNKNOWN) for each in recordings]


class Shelf:
    def __init__(self, bank: Bank, recipe: Recipe, device: torch.device) -> None:
        recordings = bank.recordings
        audio = torch.from_numpy(bank.audio).to(device)  # on a CPU it stays mapped
        self._blocks = audio.unfold(0, BLOCK_SAMPLES, 1)
        self._starts = torch.tensor([each.start for each in recordings], device=device)
        self._lengths = torch.tensor([each.length for each in recordings], device=device)
        self._identities = torch.tensor(first_identities(recordings), device=device)
        chances = _chances(recordings, recipe.source_weights)
        kinds = np.array([each.kind for each in recordings])
        self.pools = list(recipe.pools)
        by_pool = torch.zeros(len(self.pools), len(recordings))
        for row, shares in zip(by_pool, recipe.pools.values(), strict=True):
            for kind, share in shares.items():
                own = chances * torch.from_numpy(kinds == kind)
                if not own.any():
                    raise SystemExit(f"The bank has no '{kind}'. Add some, or change the recipe.")
                row += share * own / own.sum()
        self._cumulative = (by_pool.cumsum(1) / by_pool.sum(1, keepdim=True)).to(device)

    def draw(self, pools: Tensor, length: int) -> tuple[Tensor, Tensor]:
        """An excerpt from each of the numbered pools, and its identity. Short recordings loop."""
        which, where = torch.rand(2, len(pools), 1, device=pools.device)
        clip = torch.searchsorted(self._cumulative[pools, :-1].contiguous(), which)
        # Whole blocks are gathered, which is far faster than single samples.
        blocks = self._lengths[clip] // BLOCK_SAMPLES
        offsets = (where * blocks).long() + torch.arange(
            length // BLOCK_SAMPLES, device=pools.device
        )
        audio = self._blocks[self._starts[clip] + offsets % blocks * BLOCK_SAMPLES]
        return audio.flatten(1).float(), self._identities[clip[:, 0]]
