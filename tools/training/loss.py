"""What training minimises, mostly in dB. Errors are taken after synthesis, as heard."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tools.training.front_end import HOP, FrontEnd
from tools.training.network import Masks, with_whole_voice
from tools.training.perception import Perception
from tools.training.precision import fastest_math

SHARE_STRIDE_HOPS = 8
_ONSET_SAMPLES = 10 * HOP
_ABSENT_WEIGHT = 0.12


class Truth(NamedTuple):
    """Scaled so that each scene's mix has unit power."""

    spectrum: Tensor
    """Of the mix: (hops, batch, bins, 2)."""
    parts: Tensor
    dry_voice: Tensor
    kind_power: Tensor
    """(every so many hops, batch, kinds, bands)."""


def kinds(parts: Tensor) -> Tensor:
    return torch.cat([parts[:, 0:4:2] + parts[:, 1:4:2], parts[:, 4:]], 1)


def _db(power: Tensor, floor: float = 3e-4) -> Tensor:
    return 10 * (power + floor).log10()


class StemLoss(nn.Module):
    def __init__(self, front_end: FrontEnd, weights: dict[str, float]) -> None:
        super().__init__()
        self.front_end, self.perception, self._weights = front_end, Perception(), weights
        self.kind_weights = nn.Buffer(torch.tensor([1.2, 0.7, 0.6, 0.4]))

    def forward(self, masks: Masks, truth: Truth) -> dict[str, Tensor]:
        """For as many of the first scenes as have masks. The terms come weighted."""
        shares, real, imag = masks
        batch = shares.shape[1]
        real, imag = (torch.cat([x[:, :, :3], x[:, :, 4:]], 2) for x in (real, imag))
        with fastest_math(real.device):
            heard = self.front_end.synthesise(truth.spectrum[:, :batch], real, imag)
        dry, streams = heard[:, 0], torch.cat([heard[:, :1] + heard[:, 3:], heard[:, 1:3]], 1)
        parts, true_dry = kinds(truth.parts[:batch, :, :-HOP]), truth.dry_voice[:batch, :-HOP]

        errors = streams - parts[:, :-1]  # ambience is the rest
        error_power = torch.cat([errors, errors.sum(1, keepdim=True)], 1).square().mean(-1)
        presence = torch.where(parts.square().mean(-1) > 1e-3, 1.0, _ABSENT_WEIGHT)
        mix = self.perception.spectra(parts.sum(1))
        voice_weight = presence[:, 0].sqrt()

        def perceived(voice: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
            spectra = self.perception.spectra(voice), self.perception.spectra(wanted), mix
            return (
                (self.perception.spectrum_error_db(*spectra) * voice_weight).mean(),
                (self.perception.disturbance(*spectra) * voice_weight).mean(),
            )

        def weighted(waveform: Tensor, voice: Tensor, wanted: Tensor) -> dict[str, Tensor]:
            values = waveform, *perceived(voice, wanted)
            named = zip(("waveform", "spectrum", "disturbance"), values, strict=True)
            return {name: self._weights[name] * value for name, value in named}

        waveform = (self.kind_weights * presence * _db(error_power)).sum(1).mean()
        dry_waveform = (presence[:, 0] * _db((dry - true_dry).square().mean(-1))).mean()
        dry_terms = torch.stack([*weighted(dry_waveform, dry, true_dry).values()])
        share_error = self._share_error(with_whole_voice(shares), truth.kind_power[:, :batch])
        return weighted(waveform, streams[:, 0], parts[:, 0]) | {
            "dry": self._weights["dry"] * dry_terms.sum(),
            "onset": self._weights["onset"] * self._onset_error(errors[:, 0], parts),
            "shares": self._weights["shares"] * share_error,
        }

    @staticmethod
    def _onset_error(error: Tensor, parts: Tensor) -> Tensor:
        """A hiss that breaks a silence could be anything. To lose a word's is the worse error."""
        power = parts[..., :_ONSET_SAMPLES].square().mean(-1)
        is_word = power[:, 0] > 5 * power[:, 1:].sum(1) + 1e-4
        lost = error[:, :_ONSET_SAMPLES].square().mean(-1) / (power[:, 0] + 1e-4)
        return (is_word * (lost + 0.01).sqrt()).mean()

    @staticmethod
    def _share_error(shares: Tensor, power: Tensor) -> Tensor:
        """Cross-entropy that keeps the published shares meaning shares of power."""
        total = power.sum(2, keepdim=True) + 1e-20
        weight = total**0.3
        weight = weight / weight.sum((0, 2, 3), keepdim=True)
        entropy = -(power / total) * (shares[::SHARE_STRIDE_HOPS] + 1e-5).log()
        return (weight * entropy).sum((0, 2, 3)).mean()
