"""Scenes of one or two talkers, some with other sound."""

import torch
from torch import Tensor

from tools.training.front_end import HOP
from tools.training.scenes import SceneMixer

_ALONE_CHANCE, _TURNS_CHANCE, _OTHER_SOUND_CHANCE = 0.12, 0.2, 0.22
_LEAD_IN_CHANCE = 0.13


class TalkerMixer(SceneMixer):
    def mix(self, batch: int) -> Tensor:
        """(batch, 3, samples): the talker who is heard first, the other, and the rest."""
        in_room = self._uniform(batch) < 0.12
        band_limit = self._pick(self._limits, self._uniform(batch) < 0.15)

        def sound(kind: int) -> Tensor:
            path = self._pick(self._rooms, in_room) * band_limit
            part: Tensor = torch.fft.irfft(self._source(kind, batch) * path)
            return part / part.square().mean(1, keepdim=True).sqrt().clamp(min=0.15)

        time, cast = torch.linspace(0, 1, self._length, device=self._device), self._uniform(batch)
        entry = (self._uniform(batch) - 0.3) * 0.7
        taking_turns = cast > 1 - _TURNS_CHANCE
        entry = torch.where(taking_turns, 0.25 + 0.2 * self._uniform(batch), entry)
        resumed = 0.65 + 0.2 * self._uniform(batch)
        interlude = (torch.minimum(time - entry, resumed - time) * 150).clamp(0, 1)
        first = sound(0) * (1 - interlude * taking_turns)
        second = sound(0) * self._gain(batch, -6, 6) * (cast > _ALONE_CHANCE)
        second *= torch.where(taking_turns, interlude, ((time - entry) * 150).clamp(0, 1))
        rest = sound(int(self._rng.choice([1, 1, 2, 3, 3]))) * self._gain(batch, -22, 0)
        # Other sound that comes before any speech must not be taken for the first talker.
        leads_in = self._uniform(batch) < _LEAD_IN_CHANCE
        rest *= leads_in | (self._uniform(batch) < _OTHER_SOUND_CHANCE)
        begun = ((time - 0.3 - 0.6 * self._uniform(batch)) * 150).clamp(0, 1)
        first, second = (torch.where(leads_in, each * begun, each) for each in (first, second))

        swapped = (self._onset_hop(second) < self._onset_hop(first))[:, None]
        talkers = torch.where(swapped, second, first), torch.where(swapped, first, second)
        return torch.stack([*talkers, rest], 1) * self._gain(batch, -58, -14)[:, None]

    @staticmethod
    def _onset_hop(speech: Tensor) -> Tensor:
        return torch.sum(speech.unflatten(1, (-1, HOP)).square().mean(2).cumsum(1) < 1, 1)
