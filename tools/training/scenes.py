"""Mixes fresh training scenes on the training device, so that no batch repeats."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stream_asa.dsp.arrays import Doubles, Floats
from tools.training import acoustics
from tools.training.front_end import FRAMING, HOP

CORPUS_KINDS = ("speech", "tonal", "events", "noise")  # in the order of the detector's kinds

_SYNTHETIC_SHARE = {"speech": 0.0, "tonal": 0.3, "events": 0.15, "noise": 0.15}
_SECOND_SOURCE_CHANCE = (0.08, 0.2, 0.25, 0.3)
_LATE_START_CHANCE = (0.25, 0.2, 0.1, 0.06)
# Playback speeds in 32nds, which keep the FFT sizes smooth.
_SPEECH_SPEEDS = (25, 27, 28, 30, 30, 32, 32, 32, 33, 35, 36, 40)
_OTHER_SPEEDS = (21, 24, 27, 28, 30, 32, 32, 32, 33, 35, 36, 40, 45)
# Which of voice, tonal, transient and ambience sound together, and how often.
_CASTS = {
    "1000": 8, "1100": 15, "1010": 12, "1001": 16, "1101": 5, "1011": 6, "1110": 3, "1111": 24,
    "0100": 1, "0010": 1, "0001": 1.5, "0101": 2, "0011": 2, "0110": 1, "0111": 2.5,
}  # fmt: skip
_RESPONSES = 192
_HUSH_CHANCE = 0.16


class Shelf:
    """All recordings of one kind, end to end."""

    def __init__(
        self, real: list[Floats], synthetic: list[Floats], share: float, device: torch.device
    ) -> None:
        clips = real + synthetic
        self._audio = torch.cat([torch.from_numpy(clip).to(device).half() for clip in clips])
        lengths = torch.tensor([len(clip) for clip in clips])
        # Longer recordings hold more variety, but a few speakers must not fill the batches.
        weights = lengths[: len(real)].clamp(max=600 * FRAMING.rate_hz).sqrt()
        made_up = torch.full((len(synthetic),), share / max(len(synthetic), 1))
        chances = torch.cat([weights / weights.sum() * (1 - share), made_up])
        self._cumulative = (chances / chances.sum()).cumsum(0)[:-1].to(device)
        self._lengths = lengths.to(device)
        self._starts = self._lengths.cumsum(0) - self._lengths

    def draw(self, count: int, length: int) -> Tensor:
        """Random excerpts; short recordings loop."""
        which, where = torch.rand(2, count, 1, device=self._audio.device)
        clip = torch.bucketize(which, self._cumulative)
        offsets = (where * self._lengths[clip]).long() + torch.arange(length, device=clip.device)
        return self._audio[self._starts[clip] + offsets % self._lengths[clip]].float()


class SceneMixer:
    def __init__(
        self,
        real: dict[str, list[Floats]],
        synthetic: dict[str, list[Floats]],
        hops: int,
        device: torch.device,
        seed: int,
    ) -> None:
        self._device, self._length = device, hops * HOP
        self._rng = rng = np.random.default_rng(seed)
        self._shelves = [
            Shelf(real[kind], synthetic.get(kind, []), _SYNTHETIC_SHARE[kind], device)
            for kind in CORPUS_KINDS
        ]
        self._microphones = self._bank([acoustics.microphone(rng) for _ in range(_RESPONSES)])
        self._rooms = self._bank([acoustics.room(rng, real["rooms"]) for _ in range(_RESPONSES)])
        self._limits = self._bank([acoustics.band_limit(hz) for hz in acoustics.BAND_LIMITS_HZ])
        self._casts = torch.tensor([list(map(int, cast)) for cast in _CASTS], device=device)
        chances = torch.tensor(list(_CASTS.values()), device=device)
        self._cast_cumulative = (chances / chances.sum()).cumsum(0)[:-1]

    def mix(self, batch: int) -> Tensor:
        """(batch, kinds, samples): the true parts of each scene."""
        cast = self._casts[torch.bucketize(self._uniform(batch)[:, 0], self._cast_cumulative)]
        in_room = self._uniform(batch) < 0.2
        band_limit = self._pick(self._limits, self._uniform(batch) < 0.22)
        # Some scenes break a silence, most of them with a word that begins with a hiss.
        hushed = self._uniform(batch) < _HUSH_CHANCE
        cast = torch.where(hushed & (self._uniform(batch) < 0.6), self._casts[0], cast)
        entry = ((0.1 + 0.5 * self._uniform(batch)) * self._length).long() * hushed
        since_entry = torch.arange(self._length, device=self._device) - entry
        gate = (since_entry / (1 + 700 * self._uniform(batch))).clamp(0, 1)
        parts = []
        for kind in range(len(CORPUS_KINDS)):
            spectrum = self._source(kind, batch)
            # Rounded at random: every new count would cost the GPU a new FFT plan.
            pairs = int(batch * _SECOND_SOURCE_CHANCE[kind] + self._rng.random())
            if pairs:
                second = self._source(kind, pairs) * self._gain(pairs, -12, 0)
                spectrum[torch.randperm(batch, device=self._device)[:pairs]] += second
            spectrum *= self._pick(self._rooms, in_room) * band_limit
            part = torch.fft.irfft(spectrum)
            # An excerpt that fell on a pause stays quiet.
            part /= part.square().mean(1, keepdim=True).sqrt().clamp(min=0.15)
            if kind == 0:
                start = self._hiss_start(part) * (hushed & (self._uniform(batch) < 0.7))
                part = part.gather(1, (since_entry + start) % self._length)
            parts.append(part * self._level(kind, cast[:, kind, None], gate))
        dither = torch.randn_like(gate) * self._gain(batch, -85, -45)
        parts[-1] += dither * (hushed & (self._uniform(batch) < 0.5))
        return torch.stack(parts, 1) * self._gain(batch, -58, -14)[:, None]

    @staticmethod
    def _hiss_start(speech: Tensor) -> Tensor:
        """Just before the 40 ms that are most like an s or a t."""
        hops = speech.unflatten(1, (-1, HOP))
        power, change = (
            torch.avg_pool1d(x.square().mean(2), 8, 1) for x in (hops, hops.diff(dim=2))
        )
        return HOP * ((change / (power + 0.01)).argmax(1, keepdim=True) - 2)

    def _level(self, kind: int, present: Tensor, gate: Tensor) -> Tensor:
        count = len(present)
        if kind == 0:
            return present * gate
        faint = self._uniform(count) < 0.1
        level = present * torch.where(faint, self._gain(count, -35, -14), self._gain(count, -14, 5))
        level = level * gate
        if CORPUS_KINDS[kind] == "noise":  # real silence has a floor
            level += (self._uniform(count) < 0.25) * self._gain(count, -70, -40)
        return level

    def _source(self, kind: int, count: int) -> Tensor:
        """Spectra of excerpts, each with its own entry, fade and microphone."""
        length = (
            self._length * int(self._rng.choice(_OTHER_SPEEDS if kind else _SPEECH_SPEEDS)) // 32
        )
        audio = self._shelves[kind].draw(count, length)
        time = torch.linspace(0, 1, length, device=self._device)
        late = self._uniform(count) < _LATE_START_CHANCE[kind]
        start = torch.where(late, 0.6 * self._uniform(count), -1)
        end = torch.where(self._uniform(count) < 0.08, 0.65 + 0.35 * self._uniform(count), 2)
        gate = (torch.minimum(time - start, end - time) * 500).clamp(0, 1)
        fade_db = (self._uniform(count) < 0.2) * (self._uniform(count) * 45 - 30)
        audio *= gate * torch.exp(fade_db * (np.log(10) / 20) * (time - 0.3))
        # Cutting or padding the spectrum changes the speed without aliasing.
        spectrum: Tensor = torch.fft.rfft(audio)[:, : self._length // 2 + 1]
        spectrum = torch.nn.functional.pad(spectrum, (0, self._length // 2 + 1 - spectrum.shape[1]))
        spectrum *= self._pick(self._microphones, self._uniform(count) < 0.8)
        return spectrum * self._pick(self._limits, self._uniform(count) < (0.2 if kind else 0.1))

    def _bank(self, responses: Sequence[Doubles]) -> Tensor:
        """Frequency responses, after a first one that changes nothing."""
        impulses = [torch.tensor(r, dtype=torch.float32) for r in [np.ones(1), *responses]]
        return torch.stack([torch.fft.rfft(i.to(self._device), self._length) for i in impulses])

    def _pick(self, bank: Tensor, wanted: Tensor) -> Tensor:
        return bank[torch.randint(1, len(bank), (len(wanted),), device=self._device) * wanted[:, 0]]

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, 1, device=self._device)

    def _gain(self, count: int, low_db: float, high_db: float) -> Tensor:
        return torch.pow(10, (low_db + (high_db - low_db) * self._uniform(count)) / 20)
