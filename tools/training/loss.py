"""What training minimises, in dB. Errors are taken after synthesis, as a listener gets them."""

import torch
from torch import Tensor, nn

from tools.training.front_end import FRAMING, FrontEnd
from tools.training.network import Masks
from tools.training.precision import fastest_math

_SHARE_STRIDE_HOPS = 7
_LOST_VOICE_WEIGHT = 2.0  # a clipped word is worse than a little noise


class Loss(nn.Module):
    term_names = ("waveform", "loudness", "shares")

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__()
        self.front_end = front_end
        self.kind_weights = nn.Buffer(torch.tensor([1.0, 0.8, 0.7, 0.5]))
        self.window = nn.Buffer(torch.hann_window(FRAMING.window_samples))
        self.bin_weights = nn.Buffer(1 / (1 + torch.tensor(FRAMING.bin_hz).float() / 4000))

    def forward(self, masks: Masks, spectrum: Tensor, parts: Tensor) -> Tensor:
        shares, real, imag = masks
        with fastest_math(parts.device):
            # The last kind is the rest.
            streams = self.front_end.synthesise(spectrum, real[:, :, :-1], imag[:, :, :-1])
        share_error = self._share_error(shares, parts)
        parts = parts[..., : streams.shape[-1]]
        mix = parts.sum(1, keepdim=True)
        scale = (mix.square().mean(-1, keepdim=True) + 1e-12).rsqrt()
        streams, parts, mix = streams * scale, parts * scale, mix * scale

        errors = streams - parts[:, :-1]
        error_power = torch.cat([errors, errors.sum(1, keepdim=True)], 1).square().mean(-1)
        present = parts.square().mean(-1) > 1e-3
        weights = self.kind_weights * torch.where(present, 1.0, 0.12)
        waveform_db = (weights * 10 * (error_power + 3e-4).log10()).sum(1).mean()
        loudness_db = self._voice_error_db(streams[:, 0], parts[:, 0], mix[:, 0])
        return torch.stack([waveform_db, 0.8 * loudness_db, 2 * share_error])

    def _voice_error_db(self, voice: Tensor, truth: Tensor, mix: Tensor) -> Tensor:
        """Error between compressed spectra, where quiet consonants and pauses count too."""

        def compressed(audio: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            size = len(self.window)
            spectrum = torch.fft.rfft(audio.unfold(-1, size, size // 2) * self.window)
            real, imag = torch.view_as_real(spectrum).movedim(-1, 0).contiguous()
            log_power = (real * real + imag * imag + 1e-4).log()
            shrink = (-0.35 * log_power).exp()
            return (0.15 * log_power).exp(), real * shrink, imag * shrink

        excess, real, imag = map(torch.sub, compressed(voice), compressed(truth))
        error = 0.7 * excess.square() * torch.where(excess < 0, _LOST_VOICE_WEIGHT, 1.0)
        error = error + 0.3 * (real * real + imag * imag)
        reference = (compressed(mix)[0].square() * self.bin_weights).sum((1, 2))
        return 10 * ((error * self.bin_weights).sum((1, 2)) / reference + 3e-3).log10().mean()

    def _share_error(self, shares: Tensor, parts: Tensor) -> Tensor:
        """Cross-entropy that keeps the published shares meaning shares of power."""
        truth = self.front_end.band_power(self.front_end.analyse(parts, _SHARE_STRIDE_HOPS))
        total = truth.sum(2, keepdim=True) + 1e-20
        weight = total**0.3
        weight = weight / weight.sum((0, 2, 3), keepdim=True)
        entropy = -(truth / total) * (shares[::_SHARE_STRIDE_HOPS] + 1e-5).log()
        return (weight * entropy).sum((0, 2, 3)).mean()
