"""Keeps the window bounded: its oldest elements are folded into their sources' pasts."""

from stream_asa.dsp.arrays import Ints, Record, Records
from stream_asa.dsp.jit import copy_record, inner_kernel
from stream_asa.plugins.tracker.runs.model import count, log_score
from stream_asa.plugins.tracker.runs.parameters import DIMENSIONS, MAX_SOURCES

WINDOW_ELEMENTS = 320
FOLD_ELEMENTS = 16


@inner_kernel
def retally(world: Record, particle: Record, elements: Records, sources: Ints) -> None:
    tally, past = particle.tally, particle.past
    copy_record(world.enrolled, tally)
    for source in range(world.sources):
        _pour(past, source, tally, source, 1.0)
        tally.counts[source] = past.counts[source]
    for row in range(world.size):
        count(tally, sources[row], elements[row], 1)
    particle.score = log_score(world, tally)


@inner_kernel
def _pour(origin: Record, source: int, target: Record, into: int, part: float) -> None:
    """Adds a part of one source's observations to another's, or to its own."""
    target.amounts[into] += part * origin.amounts[source]
    target.sizes[into] += part * origin.sizes[source]
    for d in range(DIMENSIONS):
        target.sums[into, d] += part * origin.sums[source, d]


@inner_kernel
def _merge(tally: Record, source: int, into: int) -> None:
    _pour(tally, source, tally, into, 1.0)
    _pour(tally, source, tally, source, -1.0)
    tally.counts[into] += tally.counts[source]
    tally.counts[source] = 0


@inner_kernel
def _merge_twins(world: Record, particle: Record, sources: Ints) -> None:
    """No move can join two pasts, so a source that has proved to be another is retired here."""
    for source in range(world.named, world.sources):
        for into in range(source):
            if particle.past.counts[source] == 0 or particle.tally.counts[into] == 0:
                continue
            copy_record(particle.tally, world.trial)
            _merge(world.trial, source, into)
            if log_score(world, world.trial) > particle.score:
                _merge(particle.past, source, into)
                for seat in range(MAX_SOURCES):
                    particle.past_played[into, seat] += particle.past_played[source, seat]
                    particle.past_played[source, seat] = 0
                for row in range(world.size):
                    sources[row] = into if sources[row] == source else sources[row]
                return


@inner_kernel
def _fold(world: Record, particle: Record, element: Record, source: int) -> None:
    past, played = particle.past, particle.past_played[source]
    count(past, source, element, 1)
    kept = min(world.model.memory / (past.amounts[source] + 1e-9), 1.0)
    _pour(past, source, past, source, kept - 1)
    for seat in range(MAX_SOURCES):
        amount = kept * (played[seat] + element.amount * element.played[seat])
        played[seat] = amount if amount > 1e-20 else 0


@inner_kernel
def _make_room(world: Record, particle: Record) -> None:
    """If no source is free, one that shares another's seat and has left the window is forgotten."""
    tally, past, forgotten = particle.tally, particle.past, -1
    for source in range(world.named, world.sources):
        if tally.counts[source] == 0:
            return
        if particle.hosts[source] != source and tally.counts[source] == past.counts[source]:
            forgotten = source
    if forgotten >= 0:
        _pour(past, forgotten, past, forgotten, -1.0)
        past.counts[forgotten] = 0
        for seat in range(MAX_SOURCES):
            particle.past_played[forgotten, seat] = 0


@inner_kernel
def slide(world: Record, particles: Records, elements: Records, groupings: Ints) -> None:
    """Between beats."""
    # A duet can bring one more than `FOLD_ELEMENTS` before the next slide, so room is left.
    dropped = max(world.size - (WINDOW_ELEMENTS - FOLD_ELEMENTS - 4), 0)
    for i in range(particles.size):
        particle, sources = particles[i], groupings[i]
        _merge_twins(world, particle, sources)
        for row in range(dropped):
            _fold(world, particle, elements[row], sources[row])
        _make_room(world, particle)
        for row in range(dropped, world.size):
            sources[row - dropped] = sources[row]
    for row in range(dropped, world.size * (dropped > 0)):
        copy_record(elements[row], elements[row - dropped])
    world.size -= dropped
    for i in range(particles.size):
        retally(world, particles[i], elements, groupings[i])
