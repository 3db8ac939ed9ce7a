"""Slots are scored in whichever order fits each hop, and embeddings by the tracker's filter."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_asa.plugins import slots
from stream_asa.plugins.detector.layout import HEARD_BINS, PITCHES_HZ
from tools.training.front_end import FRAMING, FrontEnd, power
from tools.training.precision import fastest_math
from tools.training.talkers.network import TalkerNetwork

_PITCH_BINS = slice(2, 44)
_VOICED = 0.4
# By view: what is known of a talker counts by half after so much. The live filter has its own.
_START_TRUST = (0.0, 1.0, 6.0)
_SAME_TIMBRE, _TIMBRE_STRETCH_HOPS = 0.55, 32
_FIRST_TALKER_LOG_ODDS = 3.0


class TalkerLoss(nn.Module):
    term_names = ("waveform", "assignment", "pitch")

    def __init__(self, network: TalkerNetwork, front_end: FrontEnd) -> None:
        super().__init__()
        self.network, self.front_end = network, front_end
        periods = torch.tensor(FRAMING.bin_hz[_PITCH_BINS, None] / PITCHES_HZ).float()
        # The window weakens long lags, and low harmonics of a high pitch do not exist.
        lift = torch.tensor((PITCHES_HZ / 200) ** -0.35).float()
        self.combs = nn.Buffer(
            torch.where(periods < 0.5, -1, (2 * torch.pi * periods).cos()) * lift
        )
        hops = torch.arange(len(front_end.mean_weights))
        age = hops[:, None] - hops
        past = (age > 0).float()
        self.memories = nn.Buffer(torch.stack([past * slots.PHRASE_DECAY ** (age - 1).abs(), past]))

    def forward(self, outputs: tuple[Tensor, ...], spectrum: Tensor, parts: Tensor) -> Tensor:
        _, real, imag, views, trust, pitch = outputs
        talkers = self.front_end.analyse(parts[:, :2])[..., :HEARD_BINS]
        lead = ((talkers[:, :, 0] - talkers[:, :, 1]) * spectrum[..., :HEARD_BINS].conj()).real
        lead = lead @ self.front_end.to_bins.T[:HEARD_BINS]
        # How much smaller the error is with the slots in order than swapped.
        gain = ((real[:, :, 0] - real[:, :, 1]).detach() * lead).sum(-1)
        in_order = gain >= 0

        def by_talker(x: Tensor) -> Tensor:
            wanted = in_order.reshape(*gain.shape, *[1] * (x.ndim - 2))
            return torch.where(wanted, x[:, :, :2], x[:, :, :2].flip(2))

        with fastest_math(parts.device):
            streams = self.front_end.synthesise(spectrum, by_talker(real), by_talker(imag))
        mix_power = parts.sum(1, keepdim=True).square().mean(-1) + 1e-12
        error = (streams - parts[:, :2, : streams.shape[-1]]).square().mean(-1) / mix_power
        present = parts[:, :2].square().mean(-1) > 1e-3 * mix_power
        weights = torch.where(present.all(1, keepdim=True), 1.0, 0.25)
        waveform_db = (weights * 10 * (error + 2e-3).log10()).sum(1).mean()

        stakes = gain.abs() ** 0.6
        stakes = stakes / (stakes.sum(0) + 1e-20)
        assignment = self._assignment_error(by_talker(views), by_talker(trust), stakes)
        timbres = by_talker(views)[:, :, :, slots.TIMBRE]
        assignment = assignment + 0.7 * self._timbre_error(timbres, power(talkers).sum(-1))
        is_speechless = power(talkers).sum((-2, -1)) < 1e-4 * power(spectrum).sum(-1)
        assignment = assignment + 3 * (trust.sum(-1) * is_speechless).mean()
        pitch_error = self._pitch_error(by_talker(pitch)[::4], talkers[::4])
        return torch.stack([waveform_db, 7 * assignment, 0.4 * pitch_error])

    def _assignment_error(self, views: Tensor, trust: Tensor, stakes: Tensor) -> Tensor:
        """A plainer form of `plugins.tracker.talker_filter`, on slots in their true order."""
        gains, chance = self.network.log_gains.exp(), self.network.chance_likeness
        weighted = views * trust[..., None, None]
        contrast = weighted[:, :, 0, slots.FLOW] - weighted[:, :, 1, slots.FLOW]
        flow = functional.pad((contrast[1:] * contrast[:-1]).sum(-1), (0, 0, 1, 0))
        flow = flow * gains[slots.FLOW]

        # The live filter learns from its own decisions, so some stretches are filed wrongly here.
        mistaken = torch.rand(len(trust) // 32, trust.shape[1], 1, device=trust.device) < 0.07
        mistaken = mistaken.repeat_interleave(32, 0)
        evidence = []
        for view, memory in zip((slots.PHRASE, slots.TIMBRE), self.memories, strict=True):
            heard = torch.cat([weighted[:, :, :, view], trust[..., None]], -1)
            filed = torch.where(mistaken[..., None], heard.flip(2), heard)
            sums, amounts = (memory @ filed.flatten(1)).reshape(heard.shape).tensor_split([-1], -1)
            known = torch.cat([sums, -chance[view] * amounts], -1)
            known = known / (amounts + _START_TRUST[view])
            apart = (heard[:, :, 0] - heard[:, :, 1]) * (known[:, :, 0] - known[:, :, 1])
            evidence.append(gains[view] * apart.sum(-1))
        unheard = 1 / (1 + amounts[..., 0].sum(-1)) ** 2
        first = _FIRST_TALKER_LOG_ODDS * (trust[..., 0] - trust[..., 1]) * unheard

        belief, beliefs = torch.zeros_like(flow[0]), []
        kept, news = (0.999 * (x / 2).tanh() for x in (flow, sum(evidence) + first))
        for keep, new in zip(kept, news, strict=True):
            belief = belief * keep
            belief = (belief + new) / (1 + belief * new)
            beliefs.append(belief)
        error = -((1 + torch.stack(beliefs)) / 2 + 1e-3).log()
        # Timbre must also serve alone, as it has to after a long pause.
        error = error + 0.5 * functional.softplus(-4 * (evidence[-1] + first))
        error = error + 0.2 * functional.softplus(-flow)
        return (stakes * error).sum(0).mean()

    @staticmethod
    def _timbre_error(timbres: Tensor, powers: Tensor) -> Tensor:
        """Makes likeness absolute, so that a newcomer can be told from a change of voice.

        Each stretch is held against every talker's mean over the other half of the scene.
        """
        loudness = (powers / (powers.sum(2, keepdim=True).mean(0) + 1e-20)).clamp(max=2) ** 0.6
        timbres, loudness = (x.flatten(1, 2).unflatten(0, (2, -1)) for x in (timbres, loudness))
        means = functional.normalize((timbres * loudness[..., None]).sum(1), dim=-1).flip(0)
        is_known = (loudness.sum(1) > 15).flip(0)
        number = torch.arange(means.shape[1], device=means.device)
        is_own, is_partner = number[:, None] == number, number[:, None] == number ^ 1
        sums, loudness = (
            x.unflatten(1, (-1, _TIMBRE_STRETCH_HOPS)).sum(2)
            for x in (timbres * loudness[..., None], loudness)
        )
        stretches = sums / (loudness[..., None] + 1e-3)
        log_odds = 12 * (stretches @ means.mT[:, None] - _SAME_TIMBRE)
        weights = torch.where(is_own, 1.0, torch.where(is_partner, 0.8, 0.5 / len(number)))
        weights = weights * loudness[..., None] * is_known[:, None, None]
        errors = functional.softplus(torch.where(is_own, -log_odds, log_odds))
        return torch.div((weights * errors).sum(), weights.sum() + 1e-6)

    def _pitch_error(self, logits: Tensor, talkers: Tensor) -> Tensor:
        """Against the best comb on the clean voice, where that is voiced."""
        magnitude = power(talkers[..., _PITCH_BINS]) ** 0.6
        level = magnitude.sum(-1)
        strength, best = (magnitude @ self.combs).max(-1)
        weight = (strength > _VOICED * level) * level / (level.amax((0, 2), keepdim=True) + 1e-20)
        distance = torch.arange(len(PITCHES_HZ), device=best.device) - best[..., None]
        entropy = -((-0.5 * distance**2).softmax(-1) * logits.log_softmax(-1)).sum(-1)
        return torch.div((weight * entropy).sum(), weight.sum() + 1e-6)
