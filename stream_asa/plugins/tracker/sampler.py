"""Resample-move inference over a fixed lag (after Gilks and Berzuini 2001)."""

import math
from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from stream_asa.dsp.arrays import Doubles, Floats, Record, Records
from stream_asa.dsp.framing import Framing
from stream_asa.dsp.gammatone import CHANNELS
from stream_asa.dsp.jit import record_kernel
from stream_asa.plugins.tracker.extension import extend, prepare
from stream_asa.plugins.tracker.guesses import update_guesses
from stream_asa.plugins.tracker.model import Model
from stream_asa.plugins.tracker.moves import random_move
from stream_asa.plugins.tracker.prior import outlasts
from stream_asa.plugins.tracker.state import PARTICLE, RING_COLUMNS, WORLD
from stream_asa.plugins.tracker.templates import templates

_EFFECTIVE_SHARE = 0.7  # high, since moves spent on a particle of no weight are lost


class Sampler:
    def __init__(self, model: Model, framing: Framing, particles: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.world = world = np.zeros(1, WORLD)[0]
        world["model"] = astuple(model)
        world["templates"], world["slopes_db"] = templates(framing)
        world["outlasting"] = [outlasts(model, columns) for columns in range(RING_COLUMNS)]
        self.particles = np.zeros(particles, PARTICLE)
        self._bytes[:] = 0  # touched now, so that the audio thread meets no page faults
        self.weights: Doubles = np.full(particles, 1 / particles)
        self.log_evidence = 0.0
        """Of all that it has heard, up to a constant for each column."""
        self._next_particle = 0

    def hear(self, power: Floats, floor: float, proposals: Records) -> None:
        """Extends and weighs every particle by one column, and resamples if need be."""
        _note_column(self.world, power, floor)
        self.log_evidence += _extend_all(
            self.world, self.particles, proposals, self.weights, self._seed()
        )
        if 1 / (self.weights @ self.weights) < _EFFECTIVE_SHARE * len(self.weights):
            self._resample()

    def move(self, count: int) -> None:
        """The particles take turns. Moves leave the posterior, and so the weights, as they are."""
        _move_all(self.world, self.particles, self._next_particle, count, self._seed())
        self._next_particle = (self._next_particle + count) % len(self.particles)

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        """Rows of these copy much faster than records do."""
        return self.particles.view(np.uint8).reshape(len(self.particles), -1)

    def _seed(self) -> int:
        """numba's generator belongs to the thread, so each call seeds it anew."""
        return int(self._rng.random() * 2**32)

    def _resample(self) -> None:
        """Systematic. Survivors stay where they are."""
        count = len(self.weights)
        marks = np.floor(np.cumsum(self.weights) * count + self._rng.random()).clip(max=count)
        marks[-1] = count
        copies = np.diff(marks, prepend=0).astype(int)
        spare = np.repeat(np.arange(count), np.maximum(copies - 1, 0))
        for survivor, lost in zip(spare, np.flatnonzero(copies == 0), strict=True):
            self._bytes[lost] = self._bytes[survivor]
        self.weights[:] = 1 / count


@record_kernel
def _note_column(world: Record, power: Floats, floor: float) -> None:
    ring = world.now % RING_COLUMNS
    world.floor[ring] = floor
    for c in range(CHANNELS):
        world.heard_db[ring, c] = 10 * math.log10(power[c] + floor)


@record_kernel
def _extend_all(
    world: Record, particles: Records, proposals: Records, weights: Doubles, seed: int
) -> float:
    """Returns the log of the column's estimated likelihood."""
    np.random.seed(seed)
    for i in range(weights.size):
        particles[i].log_weight = math.log(weights[i])
        prepare(world, particles[i])
    world.now += 1
    update_guesses(world, proposals)
    best, total = -np.inf, 0.0
    for i in range(weights.size):
        extend(world, particles[i])
        best = max(best, particles[i].log_weight)
    for i in range(weights.size):
        weights[i] = math.exp(max(particles[i].log_weight - best, -50))
        total += weights[i]
    for i in range(weights.size):
        weights[i] /= total
    return best + math.log(total)


@record_kernel
def _move_all(world: Record, particles: Records, first: int, count: int, seed: int) -> None:
    np.random.seed(seed)
    if world.now > 0:
        each, extra = divmod(count, particles.size)
        for turn in range(particles.size):
            for _ in range(each + (turn < extra)):
                random_move(world, particles[(first + turn) % particles.size])
