"""The same posterior with the whole recording as its window."""

import numpy as np

from stream_asa.dsp.arrays import Doubles, Floats, Ints, Records
from stream_asa.plugins.tracker.runs.cutting import cut
from stream_asa.plugins.tracker.runs.parameters import MAX_SOURCES
from stream_asa.plugins.tracker.runs.sampler import Cast, Identity, Sampler
from stream_asa.plugins.tracker.runs.state import ELEMENT

_ROUNDS, _SAMPLES = 6, 16
_NEAR_ROWS = 32
_FIRST_WORDS = 2  # a seat is numbered by when it has had as much as so many mean elements


class Survey:
    """Keeps every element that it hears, and groups none."""

    def __init__(self, cast: Cast) -> None:
        self._worlds, self._rows = cast.with_hindsight().world(), 0
        self._elements = np.zeros(256, ELEMENT)

    def step(self, embeddings: Floats, weights: Floats, band_power: Floats) -> None:
        if self._rows + 4 > len(self._elements):
            self._elements = np.concatenate([self._elements, np.zeros_like(self._elements)])
        self._rows = cut(self._worlds, self._elements, embeddings, weights, band_power)

    @property
    def elements(self) -> Records:
        return self._elements[: self._rows]

    def identity(self) -> Identity:
        """If all of it was one source."""
        amount = float(self.elements["amount"].sum())
        return Identity(amount, self.elements["sum"].sum(axis=0, dtype=float) / (amount + 1e-9))


class Replay:
    """Stands in for a `Sampler` in the second pass."""

    def __init__(
        self, cast: Cast, elements: Records, particles: int, moves: int, seed: int
    ) -> None:
        means = posterior_means(cast.with_hindsight(), elements, particles, moves, seed)
        starts = np.flatnonzero((elements["is_solo"] == 1) | (elements["slot"] == 0))
        ends = starts + 1 - elements["is_solo"][starts]
        self._beats = np.stack([means[starts], means[ends]], axis=1).astype(np.float32)
        self._first_steps = elements["first_step"][starts] - round(cast.model.parameters.lead_steps)
        self._steps = self._beat = 0
        self.shares = np.zeros((2, MAX_SOURCES), np.float32)
        self.shares[:, len(cast.enrolled)] = 1

    def step(
        self, embeddings: Floats, weights: Floats, band_power: Floats, moves: int, lag_steps: int
    ) -> None:
        step, self._steps = self._steps - lag_steps, self._steps + 1
        while self._beat + 1 < len(self._beats) and self._first_steps[self._beat + 1] <= step:
            self._beat += 1
        if len(self._beats):
            self.shares[:] = self._beats[self._beat]


def posterior_means(cast: Cast, elements: Records, chains: int, moves: int, seed: int) -> Doubles:
    """(elements, seats). Each chain starts from one source, and the best of them is sampled.

    The moves that span the recording are as many for any length, so the work is linear in it.
    """
    size, means = len(elements), np.zeros((len(elements), MAX_SOURCES))
    if size == 0:
        return means
    sampler, near_moves = Sampler(cast, chains, seed, size), -(-size * moves // 32)
    sampler.elements[:], sampler.worlds["size"] = elements, size
    sampler.groupings[:] = np.arange(chains)[:, None] % min(len(cast.enrolled) + 1, cast.sources)
    sampler.refresh()
    for _ in range(_ROUNDS):
        sampler.move(4 * moves * chains * cast.sources, 8 * size)
        sampler.move(near_moves * chains, _NEAR_ROWS)
    scores = sampler.particles["score"] + [_bonds(elements, row) for row in sampler.groupings]
    best = sampler.groupings[scores.argmax()]

    sampler = Sampler(cast, 1, seed + 1, size)
    sampler.elements[:], sampler.worlds["size"], sampler.groupings[0] = elements, size, best
    rows = np.arange(size)
    sampler.refresh()
    seats = sampler.particles["seats"][0, best]
    sampler.elements["played"][rows, _in_order_of_entry(seats, elements["size"], cast)[seats]] = 1
    for _ in range(_SAMPLES):
        sampler.refresh()
        means[rows, sampler.particles["seats"][0, sampler.groupings[0]]] += 1 / _SAMPLES
        sampler.move(2 * near_moves, _NEAR_ROWS)
    return means


def _bonds(elements: Records, sources: Ints) -> float:
    follows = (elements["back"] > 0) & (
        sources == sources[np.arange(len(sources)) - elements["back"]]
    )
    return float(elements["bond"] @ follows + elements["beside"][1:] @ (np.diff(sources) == 0))


def _in_order_of_entry(seats: Ints, sizes: Doubles, cast: Cast) -> Ints:
    """A new number for each seat. The enrolled keep theirs."""

    def entry(seat: int) -> int:
        if seat < len(cast.enrolled):
            return seat - cast.seats
        return int(np.searchsorted(np.cumsum(sizes * (seats == seat)), _FIRST_WORDS * sizes.mean()))

    return np.argsort(sorted(range(cast.seats), key=entry))
