"""The engine's analysis, features and synthesis, for batches of whole clips in PyTorch.

`export` checks that this and the streaming code give the same audio.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_asa.dsp import gammatone
from stream_asa.dsp.framing import Framing
from stream_asa.plugins.detector import layout

FRAMING = Framing.at(48_000)
HOP = FRAMING.hop_samples
WINDOW = FRAMING.window_samples
_PADDING = -FRAMING.bins % 8  # a GPU's fast matrix products need such sizes


def _soften(x: Tensor) -> Tensor:
    return x / (1 + x.abs() / 3)


def one_hop_ago(x: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(x[:1]), x[:-1]])


def power(spectrum: Tensor) -> Tensor:
    real, imag = torch.view_as_real(spectrum).unbind(-1)
    return torch.addcmul(real * real, imag, imag)


class Heard(NamedTuple):
    """What the network gets, each (hops, batch, ...)."""

    features: Tensor
    gammatones: Tensor
    relative_power: Tensor
    """Of each band, over the recent level."""


class FrontEnd(nn.Module):
    def __init__(self, hops: int) -> None:
        super().__init__()

        def constant(values: object) -> Tensor:
            return nn.Buffer(torch.as_tensor(values).float().contiguous())

        self.analysis_window = constant(FRAMING.analysis_window())
        triangles = torch.tensor(layout.band_triangles(FRAMING.bins).T)
        self.from_real, self.from_imag = (
            constant(
                np.fft.irfft(unit * np.eye(FRAMING.bins + _PADDING, FRAMING.bins))[:, -2 * HOP :]
                * FRAMING.synthesis_window()
            )
            for unit in (1, 1j)
        )
        self.to_bands = constant(
            layout.band_triangles(layout.HEARD_BINS) / layout.band_widths_bins()
        )
        self.to_bins = constant(functional.pad(triangles, (0, _PADDING)))
        self.to_gammatones = constant(gammatone.channel_weights(FRAMING).T)
        self.hop_angle = constant(
            -2 * torch.pi * (torch.arange(layout.HEARD_BINS) * HOP % WINDOW) / WINDOW
        )
        age = torch.arange(hops)[:, None] - torch.arange(hops)
        decay = layout.MEAN_DECAY
        self.mean_weights = constant(((1 - decay) * decay ** age.abs()).tril())
        self.mean_carry = constant(decay ** torch.arange(1, hops + 1))

    @staticmethod
    def blank_sums(batch: int) -> Tensor:
        """The running sums behind the means: one per band, the frame's level, and their weight."""
        return torch.zeros(1, batch, layout.BANDS + 2)

    def analyse(self, audio: Tensor, every: int = 1) -> Tensor:
        """(..., samples) to (hops, ..., bins)."""
        frames = functional.pad(audio, (WINDOW - HOP, 0)).unfold(-1, WINDOW, HOP * every)
        spectrum: Tensor = torch.fft.rfft(frames.movedim(-2, 0).contiguous() * self.analysis_window)
        return spectrum

    def band_power(self, spectrum: Tensor) -> Tensor:
        return power(spectrum[..., : layout.HEARD_BINS]) @ self.to_bands

    def hear(self, spectrum: Tensor, sums: Tensor) -> tuple[Heard, Tensor]:
        """Also returns the running sums after the clip, which is taken to follow a silence."""
        heard = spectrum[..., : layout.HEARD_BINS]
        bin_power = power(heard)
        band_power = bin_power @ self.to_bands
        frame_power = band_power.mean(-1, keepdim=True)
        floored = band_power + frame_power * layout.RELATIVE_FLOOR + layout.SILENT_POWER
        level, frame_level = floored.log10(), (frame_power + layout.SILENT_POWER).log10()

        levels = torch.cat([level, frame_level, torch.ones_like(frame_level)], -1)
        sounding = levels * (frame_power > layout.SILENT_POWER)
        running = (self.mean_weights @ sounding.flatten(1)).reshape(levels.shape)
        running = running + self.mean_carry[:, None, None] * sums
        started = running + layout.MEAN_START_WEIGHT * levels
        means = started[..., :-1] / started[..., -1:]

        unit = heard * (bin_power + layout.SILENT_POWER).rsqrt()
        advance = unit * one_hop_ago(unit).conj() * torch.exp(1j * self.hop_angle)
        bend = advance * one_hop_ago(advance).conj()
        slope = unit * functional.pad(unit[..., :-1], (1, 0)).conj()

        def band_mean(per_bin: Tensor) -> Tensor:
            return (per_bin * bin_power) @ self.to_bands / floored

        silence = torch.full_like(level[:1], math.log10(layout.SILENT_POWER))
        features = [
            (level - frame_level) / 2 + 1,
            _soften(level - means[..., :-1]),
            _soften(2 * (level - torch.cat([silence, level[:-1]]))),
            _soften((level - means[..., -1:]) / 2 + 1),
            band_mean(advance.real),
            band_mean(advance.imag),
            2 * band_mean(1 - bend.real).clamp(min=1e-5).sqrt() - 1,
            band_mean(bend.imag),
            band_mean(slope.real),
            band_mean(slope.imag),
        ]
        magnitude = (spectrum.abs() @ self.to_gammatones).clamp(min=10 ** (gammatone.FLOOR_DB / 20))
        below_peak_db = 20 * (magnitude / magnitude.amax(-1, keepdim=True)).log10()
        shape = 1 + 2 * (below_peak_db / layout.GAMMATONE_RANGE_DB).clamp(min=-1)
        relative_power = band_power / 10 ** means[..., -1:]
        return Heard(torch.stack(features, -1), shape, relative_power), running[-1:]

    def synthesise(self, spectrum: Tensor, real: Tensor, imag: Tensor) -> Tensor:
        """Band masks (hops, batch, streams, bands) to audio (batch, streams, all hops but one).

        `spectrum` is (hops, batch, bins, 2): the compiler cannot fuse complex numbers. Matrix
        products in place of the inverse FFT can run in bfloat16, which is much faster.
        """
        real, imag = real.contiguous() @ self.to_bins, imag.contiguous() @ self.to_bins
        parts = spectrum.to(real.dtype).unbind(-1)
        x, y = (functional.pad(part, (0, _PADDING))[:, :, None] for part in parts)
        frames = (real * x - imag * y) @ self.from_real + (real * y + imag * x) @ self.from_imag
        older, newer = frames.float().split(HOP, -1)
        audio: Tensor = (newer[:-1] + older[1:]).permute(1, 2, 0, 3).flatten(2)
        return audio
