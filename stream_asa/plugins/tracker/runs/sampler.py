"""The posterior over who is who in a pair of slots, as it is heard."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from stream_asa.dsp.arrays import Doubles, Floats, Records
from stream_asa.plugins.tracker.runs import stepping
from stream_asa.plugins.tracker.runs.parameters import MAX_SOURCES, Model
from stream_asa.plugins.tracker.runs.state import ELEMENT, PARTICLE, WORLD
from stream_asa.plugins.tracker.runs.window import WINDOW_ELEMENTS


@dataclass(frozen=True)
class Identity:
    """What has been heard of one source, as a number of observations and their mean."""

    amount: float
    mean: Doubles
    amplitude: float = 0.0


@dataclass(frozen=True)
class Cast:
    """Who may be heard."""

    model: Model
    seats: int
    """The enrolled have the first ones, and there is at least one more."""
    enrolled: Sequence[Identity] = ()

    @property
    def sources(self) -> int:
        return min(self.seats + round(self.model.parameters.extras), MAX_SOURCES)

    def with_hindsight(self) -> "Cast":
        return replace(self, model=self.model.with_hindsight())

    def world(self) -> Records:
        """An array of one: numba would describe a lone record anew on every call."""
        worlds = np.zeros(1, WORLD)
        world, model = worlds[0], self.model
        world["model"] = astuple(model.parameters)
        world["centre"], world["whitening"] = model.centre, model.whitening
        world["sources"], world["named"] = self.sources, len(self.enrolled)
        world["seats"] = self.seats
        for source, identity in enumerate(self.enrolled):
            amount = min(identity.amount, model.parameters.enrolment)
            precision = amount + 1 / model.parameters.own_variance
            world["enrolled"]["amounts"][source] = amount
            world["enrolled"]["sums"][source] = (
                precision * model.parameters.likeness * identity.mean
            )
        return worlds


class Sampler:
    def __init__(
        self, cast: Cast, particles: int, seed: int, rows: int = WINDOW_ELEMENTS + 2
    ) -> None:
        self._cast, self._rng = cast, np.random.default_rng(seed)
        self.worlds, self.particles = cast.world(), np.zeros(particles, PARTICLE)
        self.elements = np.zeros(rows, ELEMENT)
        self.groupings = np.zeros((particles, rows), np.int64)
        """Each particle's source for each element."""
        self._state = self.worlds, self.particles, self.elements, self.groupings
        self._scratch = np.zeros(rows, np.int64), np.zeros(rows)
        self._weights, self._steps = np.zeros(particles), 0
        self._lead_steps = round(cast.model.parameters.lead_steps)
        self.shares = np.zeros((2, MAX_SOURCES), np.float32)
        """Each slot's share on each seat."""
        self.shares[:, len(cast.enrolled)] = 1
        self.refresh()
        # These do nothing yet, but compile now, and not at the first word.
        self.move(0, 1)
        stepping.share_out(*self._state, 0, self.shares)

    def step(
        self, embeddings: Floats, weights: Floats, band_power: Floats, moves: int, lag_steps: int
    ) -> None:
        """Hears a step, and sets `shares` for the one that was `lag_steps` earlier."""
        heard = embeddings, weights, band_power
        self._steps += 1
        has_closed, is_recent = stepping.hear(*self._state, self._weights, *heard, self._seed())
        if has_closed:
            self.move(moves, 2 * WINDOW_ELEMENTS, is_live=True)
        if is_recent:
            stepping.share_out(
                *self._state, self._steps - 1 - lag_steps + self._lead_steps, self.shares
            )

    def move(self, count: int, longest: int, is_live: bool = False) -> None:
        stepping.move(*self._state, *self._scratch, count, longest, is_live, self._seed())

    def refresh(self) -> None:
        stepping.refresh(*self._state)

    def identities(self) -> dict[int, Identity]:
        """By seat, as the likeliest particle has them, and without what was enrolled."""
        best = self.particles[self.particles["log_weight"].argmax()]
        tally, enrolled, found = best["tally"], self.worlds[0]["enrolled"], {}
        for source, seat in enumerate(best["seats"][: self._cast.sources].tolist()):
            amount = float(tally["amounts"][source] - enrolled["amounts"][source])
            if tally["counts"][source] and amount > 1e-6 and best["hosts"][source] == source:
                sums = tally["sums"][source] - enrolled["sums"][source]
                found[seat] = Identity(
                    amount, sums / amount, float(tally["sizes"][source]) / amount
                )
        return found

    def recall(self, identities: dict[int, Identity]) -> None:
        """Before the first step."""
        past, played = self.particles["past"], self.particles["past_played"]
        past[:], played[:] = 0, 0
        for seat, identity in identities.items():
            if seat < self._cast.seats:
                amount = min(identity.amount, self._cast.model.parameters.memory)
                past["counts"][:, seat], past["amounts"][:, seat] = 1, amount
                past["sizes"][:, seat] = amount * identity.amplitude
                past["sums"][:, seat], played[:, seat, seat] = amount * identity.mean, amount
        self.refresh()

    def _seed(self) -> int:
        return int(self._rng.random() * 2**32)
