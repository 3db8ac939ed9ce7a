"""Trains the identity network on band powers alone. Speed, room and noise are applied to those."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stream_asa.plugins.detector.layout import BANDS, HEARD_BINS, IDENTITY_HOPS
from tools.training.acoustics import RATE
from tools.training.bank import Bank, Recording
from tools.training.front_end import HOP, FrontEnd, power
from tools.training.shelf import UNKNOWN, VOICE_SPEEDS, first_identities
from tools.training.step import Objective, Terms

_LONGEST_CLASS_S = {"speech": 60, "tonal": 120}
_OTHER_CLASS_S = 8
_FRAME_S = IDENTITY_HOPS * HOP / RATE
_VOICE_SHARE = 0.8
_LEAST_POWER = 0.05


class _Spectra:
    """Each class's frames at every speed, end to end."""

    def __init__(
        self, bank: Bank, recordings: list[tuple[Recording, int]], device: torch.device
    ) -> None:
        front_end = FrontEnd(1).to(device)
        bins = torch.arange(HEARD_BINS, device=device)
        # Playing faster moves each bin's power up in proportion.
        warps = [(1 - (bins[:, None] - bins * 32 / speed).abs()).relu() for speed in VOICE_SPEEDS]
        to_bands = torch.cat([warp @ front_end.to_bands for warp in warps], 1)
        classes: dict[tuple[str, str], list[tuple[Recording, int]]] = {}
        for recording, identity in recordings:
            classes.setdefault((recording.kind, recording.name), []).append((recording, identity))
        frames = []
        for (kind, _), members in classes.items():
            samples = _LONGEST_CLASS_S.get(kind, _OTHER_CLASS_S) * RATE // len(members)
            audio = np.concatenate(
                [bank.audio[each.start :][: min(each.length, samples)] for each, _ in members]
            )
            spectrum = front_end.analyse(
                torch.from_numpy(audio).to(device).float(), IDENTITY_HOPS // 2
            )
            pairs = power(spectrum[: len(spectrum) // 2 * 2, :HEARD_BINS]).unflatten(0, (-1, 2))
            bands = pairs.mean(1) @ to_bands
            frames.append((bands / bands.mean()).bfloat16().unflatten(1, (-1, BANDS)))
        self._frames = torch.cat(frames)
        self._lengths = torch.tensor([len(each) for each in frames], device=device)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._identities = torch.tensor([each[0][1] for each in classes.values()], device=device)

    def draw(self, count: int, frames: int) -> tuple[Tensor, Tensor, Tensor]:
        """(count, frames, bands), and each one's first identity and the number of its speed."""
        device = self._frames.device
        which = torch.multinomial(self._lengths.sqrt(), count, replacement=True)[:, None]
        speed = torch.randint(len(VOICE_SPEEDS), (count, 1), device=device)
        pace = 2 ** (0.6 * torch.rand(count, 1, device=device) - 0.3)
        first = torch.rand(count, 1, device=device) * self._lengths[which]
        offsets = (first + pace * torch.arange(frames, device=device)).long() % self._lengths[which]
        drawn = self._frames[self._starts[which] + offsets, speed].float()
        return drawn, self._identities[which[:, 0]], speed[:, 0]


def _gains(powers: Tensor, low_db: float, high_db: float, chance: float) -> Tensor:
    level, is_on = torch.rand(2, len(powers), 1, 1, device=powers.device)
    return torch.where(is_on < chance, 10 ** ((low_db + (high_db - low_db) * level) / 10), 0)


def _coloured(powers: Tensor, knots: int, spread_db: float) -> Tensor:
    curve_db = spread_db * torch.randn(len(powers), 1, knots, device=powers.device)
    return powers * torch.pow(10, functional.interpolate(curve_db, BANDS, mode="linear") / 10)


def _in_rooms(powers: Tensor) -> Tensor:
    frames = torch.arange(powers.shape[1], device=powers.device)
    decay_s = 0.2 + 0.8 * torch.rand(len(powers), 1, 1, device=powers.device) ** 2
    kept = 10 ** (-6 * _FRAME_S / decay_s)
    tail = (kept ** (frames[:, None] - frames).abs() * (1 - kept)).tril() @ powers
    # Reflections add with random phases, so their power flickers from band to band.
    flicker = (0.7 * torch.randn_like(powers[:, :1]) + 0.5 * torch.randn_like(powers)).exp()
    return powers + tail * flicker * _gains(powers, -15, 3, 0.6)


def _through_a_separator(own: Tensor, others: Tensor) -> Tensor:
    """What a fair guess at the ratio mask lets through of the mix."""
    doubt = _coloured(torch.exp(0.7 * torch.randn_like(own[..., :1])).expand_as(own), 24, 3)
    mask = own / (own + doubt * others + 1e-12)
    return (own + others) * mask ** (1 + torch.rand_like(own[:, :1, :1]))


def identity_steps(objective: Objective, bank: Bank, device: torch.device) -> Iterator[Terms]:
    known = list(zip(bank.recordings, first_identities(bank.recordings), strict=True))
    voices, instruments, noises = (
        _Spectra(bank, chosen, device)
        for chosen in (
            [(each, n) for each, n in known if n != UNKNOWN and each.kind == "speech"],
            [(each, n) for each, n in known if n != UNKNOWN and each.kind != "speech"],
            [(each, n) for each, n in known if each.kind in ("noise", "chatter", "room_noise")],
        )
    )
    count, frames = objective.stage.batch.scenes, objective.stage.batch.hops // IDENTITY_HOPS
    voice_count = round(_VOICE_SHARE * count)
    while True:
        speech, speakers, speed = voices.draw(voice_count, frames)
        notes, players, _ = instruments.draw(count - voice_count, frames)
        own, identities = torch.cat([speech, notes]), torch.cat([speakers + speed, players])
        own = _in_rooms(_coloured(own, 7, 3.5))
        others = own.roll(1, 0) * _gains(own, -15, 0, 0.25)
        others += noises.draw(count, frames)[0] * _gains(own, -35, -5, 0.8)
        cut = torch.randint(90, 170, (count, 1, 1), device=device)  # a band limit, from 3.3 kHz up
        passed = torch.where(torch.arange(BANDS, device=device) < cut, 1, 1e-6)
        level = _gains(own, -3, 12, 1) * passed
        slot, whole = (
            (x * level).transpose(0, 1)[:, :, None]
            for x in (_through_a_separator(own, others), own + others)
        )

        def labels(stretches: int, own: Tensor = own, identities: Tensor = identities) -> Tensor:
            is_loud = own.unflatten(1, (stretches, -1)).mean((2, 3)) > _LEAST_POWER
            return torch.where(is_loud, identities[:, None], UNKNOWN)

        error = objective.identity_loss(objective.network.identity, slot, whole, labels)
        objective.zero_grad()
        error.backward()
        yield {"identity": error.detach()}
