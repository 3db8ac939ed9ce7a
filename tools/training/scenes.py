"""Mixes fresh training scenes on the training device, so that no batch repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stream_asa.dsp.arrays import Doubles
from tools.training import acoustics
from tools.training.acoustics import EARLY_SAMPLES, RATE, TAIL_SAMPLES
from tools.training.bank import Bank
from tools.training.front_end import HOP
from tools.training.recipe import BatchShape, Recipe
from tools.training.shelf import UNKNOWN, VOICE_SPEEDS, Shelf

PARTS = ("voice", "voice2", "tonal", "tonal2", "transient", "ambience")

_ABSENT = -1
_VOICE_SPEED_CHANCES = (0.07, 0.13, 0.18, 0.35, 0.18, 0.09)
_OTHER_SPEEDS = (21, 24, 27, 28, 30, 32, 32, 32, 35, 36, 40, 45)
_ROOM_CHANCE, _BAND_LIMIT_CHANCE, _HUSH_CHANCE, _TURNS_CHANCE = 0.4, 0.3, 0.16, 0.25
_RAMP_S = 0.01
# So much of the ambience counts as the voice beside it. A silent background shows every hole.
_AMBIENCE_TRACE = 0.03


@dataclass
class Scenes:
    parts: Tensor
    """(scenes, PARTS, samples), which add up to the mix."""
    dry_voice: Tensor
    """(scenes, samples): both voices without their late reverberation."""
    identities: Tensor
    """(scenes, 4): of the voices and the tonal sounds."""


class SceneMixer:
    def __init__(
        self, bank: Bank, recipe: Recipe, shape: BatchShape, device: torch.device, seed: int
    ) -> None:
        self.shelf, self._device, self._shape = Shelf(bank, recipe, device), device, shape
        self._count = shape.scenes
        self._length = shape.steps * shape.hops * HOP
        self._size = self._length * 5 // 4  # a room's tail must not wrap round to the start
        self._time_s = torch.arange(self._length, device=device) / RATE
        self._rng = rng = np.random.default_rng(seed)
        microphones = [acoustics.microphone(rng) for _ in range(max(100, 6 * self._count))]
        self._microphones = self._filters(microphones)
        self._limits = self._filters([acoustics.band_limit(hz) for hz in acoustics.BAND_LIMITS_HZ])
        measured = [acoustics.measured_tail(bank.read(room)) for room in bank.of_kind("rooms")]
        simulated = [acoustics.simulated_tail(rng) for _ in range(300)]
        tails = simulated + measured * (len(simulated) // 2 // max(len(measured), 1))
        self._tails = torch.tensor(np.array(tails, np.float32), device=device)
        scenes = [cast for name in shape.casts for cast in recipe.casts[name]]
        self._casts = [self._cast_table(x) for x in (scenes, recipe.casts[shape.pair_casts])]

    def mix(self) -> Scenes:
        cast = self._draw_casts()
        present = cast != _ABSENT
        # Some scenes break a silence, most of them with a word that begins with a hiss.
        hushed = self._chance(_HUSH_CHANCE) & ~present[:, 1:2]
        present[:, 2:] &= ~(hushed & present[:, :1] & self._chance(0.7))
        # After a long digital silence the network starts afresh, as it does in a new scene.
        is_late = hushed & self._chance(0.35)
        entry_s = torch.where(
            is_late, self._uniform(0.3, 2.5), self._uniform(0, HOP / RATE) * hushed
        )
        limit = self._pick(self._limits, self._chance(_BAND_LIMIT_CHANCE))
        room, early_room = self._room()
        gates = self._gates(present[:, 1:2], present[:, 3:4], hushed)
        voice_speed = int(self._rng.choice(len(VOICE_SPEEDS), p=_VOICE_SPEED_CHANCES))

        parts, identities, dry_voice = [], [], torch.zeros_like(gates[0])
        for number, name in enumerate(PARTS):
            # A GPU would lose more by waiting for this answer than by the work.
            if self._device.type == "cpu" and not present[:, number].any():
                parts.append(torch.zeros_like(dry_voice))
                identities.append(torch.full((self._count,), UNKNOWN))
                continue
            is_voice = name.startswith("voice")
            speed = VOICE_SPEEDS[voice_speed] if is_voice else self._other_speed()
            audio, identity = self._excerpts(cast[:, number].clamp(min=0), speed)
            if name == "voice":
                audio = self._from_a_hiss(audio, hushed & self._chance(0.8), entry_s)
            gate = gates[number] * self._ramp(entry_s, self._uniform(0.0005, 0.015))
            direct = torch.fft.rfft(audio * gate * self._fade(), self._size) * limit
            direct *= self._pick(self._microphones, self._chance(0.75))
            direct *= self._pick(self._limits, self._chance(0.08 if is_voice else 0.15))
            reflected = self._gain(-4, 4)
            part = self._heard(direct if name == "ambience" else direct * (1 + reflected * room))
            # An excerpt that fell on a pause stays quiet.
            power = part.square().mean(1, keepdim=True) / (gate.mean(1, keepdim=True) + 1e-3)
            level = self._level(name, present) * power.clamp(min=0.02).rsqrt()
            parts.append(part * level)
            if is_voice:
                dry_voice += self._heard(direct * (1 + reflected * early_room)) * level
                identity = torch.where(identity == UNKNOWN, UNKNOWN, identity + voice_speed)
            identities.append(identity)
        parts[-1] += self._floor(present[:, -1:], limit, entry_s)
        trace = _AMBIENCE_TRACE * parts[-1] * present[:, :1]
        parts[0], parts[-1], dry_voice = parts[0] + trace, parts[-1] - trace, dry_voice + trace
        gain = self._gain(-58, -14)
        stacked = torch.stack(parts, 1) * gain[:, None]
        return Scenes(stacked, dry_voice * gain, torch.stack(identities[:4], 1))

    def _cast_table(self, casts: list[dict[str, Any]]) -> tuple[Tensor, Tensor]:
        """Each cast's pool for each part, and the casts' cumulative chances."""
        pools = [
            [self.shelf.pools.index(cast[part]) if part in cast else _ABSENT for part in PARTS]
            for cast in casts
        ]
        weights = torch.tensor([float(cast["weight"]) for cast in casts], device=self._device)
        return torch.tensor(pools, device=self._device), (weights / weights.sum()).cumsum(0)[:-1]

    def _draw_casts(self) -> Tensor:
        draws = self._uniform(0, 1)[:, 0].tensor_split([self._count - self._shape.pairs])
        tables = zip(self._casts, draws, strict=True)
        return torch.cat([pools[torch.bucketize(draw, ends)] for (pools, ends), draw in tables])

    def _other_speed(self) -> int:
        return int(self._rng.choice(_OTHER_SPEEDS))

    def _excerpts(self, pools: Tensor, speed: int) -> tuple[Tensor, Tensor]:
        audio, identity = self.shelf.draw(pools, self._length * speed // 32)
        if speed == 32:
            return audio, identity
        # Cutting or padding the spectrum changes the speed without aliasing.
        spectrum = torch.fft.rfft(audio, norm="forward")
        return torch.fft.irfft(spectrum, self._length, norm="forward"), identity

    def _from_a_hiss(self, speech: Tensor, wanted: Tensor, entry_s: Tensor) -> Tensor:
        """Puts 40 ms that are like an s or a t at the entry."""
        hops = speech.unflatten(1, (-1, HOP))
        power, change = (
            torch.avg_pool1d(x.square().mean(2), 8, 1) for x in (hops, hops.diff(dim=2))
        )
        start = HOP * (
            ((change / (power + 0.003)).clamp(max=1) * torch.rand_like(power)).argmax(
                1, keepdim=True
            )
            - int(self._rng.integers(3))
        )
        shift = (start - (entry_s * RATE).long()) * wanted
        samples = torch.arange(self._length, device=self._device)
        return speech.gather(1, (samples + shift) % self._length)

    def _gates(self, two_voices: Tensor, two_tonal: Tensor, hushed: Tensor) -> list[Tensor]:
        """When each part sounds."""

        def from_a_late_start(chance: float, latest_s: float) -> Tensor:
            return self._ramp(self._uniform(0, latest_s) * (self._chance(chance) & ~hushed))

        def with_a_pause(chance: float) -> Tensor:
            start_s = self._uniform(0.8, self._length / RATE)
            pause = self._ramp(start_s) - self._ramp(start_s + self._uniform(0.3, 2))
            return 1 - pause * self._chance(chance)

        period_s = self._uniform(2, 6)
        wave = torch.sin(2 * torch.pi * (self._time_s / period_s + self._uniform(0, 1)))
        lead_s, gap_s = wave * period_s / (2 * torch.pi), self._uniform(-0.12, 0.25)
        turns = two_voices & self._chance(_TURNS_CHANCE)
        first, second = (((x - gap_s) / _RAMP_S).clamp(0, 1) for x in (lead_s, -lead_s))
        lone = with_a_pause(0.35).maximum(two_voices.float())
        return [
            torch.where(turns, first, from_a_late_start(0.45, 1.2) * lone),
            torch.where(turns, second, from_a_late_start(0.7, 1.5) * with_a_pause(0.15)),
            from_a_late_start(0.2, 3).maximum(two_tonal.float()) * with_a_pause(0.1),
            from_a_late_start(0.7, 1.5) * with_a_pause(0.1),
            from_a_late_start(0.1, 3),
            from_a_late_start(0.06, 4) * with_a_pause(0.03),
        ]

    def _level(self, name: str, present: Tensor) -> Tensor:
        """Against the first voice, or the first tonal sound of a pair."""
        is_pair = present[:, 1:2] | present[:, 3:4]
        if name == "voice":
            level = self._gain(0, 0)
        elif name in ("voice2", "tonal2"):
            level = torch.where(self._chance(0.12), self._gain(-16, -5), self._gain(-5, 5))
        elif name == "ambience":
            level = torch.where(
                self._chance(0.1) | is_pair, self._gain(-35, -8), self._gain(-20, 5)
            )
        else:
            level = torch.where(self._chance(0.08), self._gain(-35, -14), self._gain(-13, 5))
            level = torch.where(present[:, 3:4], 1, level)
        return level * present[:, PARTS.index(name), None]

    def _floor(self, has_ambience: Tensor, limit: Tensor, entry_s: Tensor) -> Tensor:
        """What lies under a scene: a second noise, rumble, and the converter's own hiss."""

        def drawn(pool: str) -> Tensor:
            pools = torch.full((self._count,), self.shelf.pools.index(pool), device=self._device)
            return self.shelf.draw(pools, self._length)[0]

        second = has_ambience & self._chance(0.25)
        faint = self._chance(0.3) * self._gain(-65, -35)
        floor = drawn("noise") * torch.where(second, self._gain(-28, -8), faint)
        rumbling = torch.where(has_ambience, self._chance(0.4), self._chance(0.08))
        floor += drawn("rumble") * rumbling * self._gain(-25, 3)
        floor = self._heard(torch.fft.rfft(floor * self._ramp(entry_s, 1e-4), self._size) * limit)
        is_dithered = self._chance(0.2) | (entry_s > HOP / RATE)
        return floor + torch.randn_like(floor) * self._gain(-85, -45) * is_dithered

    def _room(self) -> tuple[Tensor, Tensor]:
        """Frequency responses of the reflections, and of the early ones, from near to far."""
        which = torch.randint(len(self._tails), (self._count,), device=self._device)
        tails = self._tails[which, : min(TAIL_SAMPLES, self._size - self._length)]
        tails = tails * self._gain(-16, 5) * self._chance(_ROOM_CHANCE)
        return torch.fft.rfft(tails, self._size), torch.fft.rfft(
            tails[:, :EARLY_SAMPLES], self._size
        )

    def _heard(self, spectrum: Tensor) -> Tensor:
        audio: Tensor = torch.fft.irfft(spectrum, self._size)[:, : self._length]
        return audio

    def _ramp(self, start_s: Tensor, ramp_s: Tensor | float = _RAMP_S) -> Tensor:
        """What starts at zero was sounding already, and has no ramp."""
        return ((self._time_s - start_s) / ramp_s + (start_s == 0)).clamp(0, 1)

    def _fade(self) -> Tensor:
        db_per_s = self._chance(0.15) * self._uniform(-5, 3)
        return torch.pow(10, db_per_s * (self._time_s - 2) / 20)

    def _filters(self, responses: Sequence[Doubles]) -> Tensor:
        """Frequency responses, after a first one that changes nothing."""
        impulses = [torch.tensor(r, dtype=torch.float32) for r in [np.ones(1), *responses]]
        return torch.stack([torch.fft.rfft(i.to(self._device), self._size) for i in impulses])

    def _pick(self, filters: Tensor, wanted: Tensor) -> Tensor:
        which = torch.randint(1, len(filters), (self._count,), device=self._device)
        return filters[which * wanted[:, 0]]

    def _uniform(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(self._count, 1, device=self._device)

    def _chance(self, chance: float) -> Tensor:
        return self._uniform(0, 1) < chance

    def _gain(self, low_db: float, high_db: float) -> Tensor:
        return torch.pow(10, self._uniform(low_db, high_db) / 20)
