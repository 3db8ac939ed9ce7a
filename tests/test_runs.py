"""The sampler over runs draws from the posterior that it claims to, and these tests see it if not.

The exact answers are worked out here from full Gaussian densities, and not by the model's code.
"""

import itertools
from collections import Counter
from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy import special, stats

from stream_asa.plugins.tracker.runs import moves as m
from stream_asa.plugins.tracker.runs import stepping
from stream_asa.plugins.tracker.runs.hindsight import Replay, Survey
from stream_asa.plugins.tracker.runs.parameters import DIMENSIONS, Model, Parameters
from stream_asa.plugins.tracker.runs.sampler import Cast, Identity, Sampler
from stream_asa.plugins.tracker.runs.window import WINDOW_ELEMENTS

SOURCES, ROWS = 3, 5
SMALL = Parameters(own_variance=0.2, shared_variance=0.1, birth=0.3, leeway=1.5)
PLAIN = Parameters(evidence=0.05, leeway=10)
AMOUNTS = np.array([1.0, 0.6, 1.2, 0.8, 1.0])
# A solo, a duet, and two solos.
SLOTS, SOLOS, BACKS = [0, 0, 1, 0, 1], [1, 0, 0, 1, 1], [0, 1, 0, 2, 1]
BONDS, BESIDES = [0, 1.0, 0, 0.7, 0.4], [0, 0, -0.8, 0, 0]


def cast(parameters=SMALL, sources=SOURCES, enrolled=()):
    return Cast(Model(parameters, np.zeros(DIMENSIONS), np.eye(DIMENSIONS)), sources, enrolled)


def shape(sources):
    """The grouping, however its sources are numbered."""
    order = list(dict.fromkeys(sources))
    return tuple(map(order.index, sources))


GROUPINGS = sorted({shape(each) for each in itertools.product(range(SOURCES), repeat=ROWS)})


def log_prior(sources):
    sources = np.array(sources)
    total = -SMALL.birth * len(set(sources))
    total += SMALL.leeway / 4 * np.sum(np.bincount(sources, AMOUNTS) ** 2) / AMOUNTS.sum()
    for row in range(1, ROWS):
        total += BONDS[row] * (sources[row] == sources[row - BACKS[row]])
        total += BESIDES[row] * (sources[row] == sources[row - 1])
    return total


def covariance(sources):
    """Of the elements' means, on each axis."""
    same = np.equal.outer(sources, sources)
    return SMALL.shared_variance + SMALL.own_variance * same + np.diag(1 / AMOUNTS)


def draw_means(sources, rng):
    return np.linalg.cholesky(covariance(sources)) @ rng.standard_normal((ROWS, DIMENSIONS))


PRIOR = dict(zip(GROUPINGS, special.softmax(list(map(log_prior, GROUPINGS))), strict=True))
MEANS = draw_means((0, 0, 1, 0, 1), np.random.default_rng(3))


def posterior():
    scores = [
        log_prior(each) + stats.multivariate_normal(cov=covariance(each)).logpdf(MEANS.T).sum()
        for each in GROUPINGS
    ]
    return dict(zip(GROUPINGS, special.softmax(scores), strict=True))


def small_sampler(parameters=SMALL, particles=1):
    sampler = Sampler(cast(parameters), particles, seed=0)
    elements = sampler.elements[:ROWS]
    elements["slot"], elements["is_solo"], elements["back"] = SLOTS, SOLOS, BACKS
    elements["bond"], elements["beside"], elements["amount"] = BONDS, BESIDES, AMOUNTS
    sampler.worlds["size"] = ROWS
    show(sampler, MEANS)
    return sampler


def show(sampler, means):
    sampler.elements["sum"][:ROWS] = AMOUNTS[:, None] * means
    sampler.refresh()


@numba.njit
def chain(worlds, particles, elements, sources, deck, steps, is_broken, seed):
    """A broken sampler leaves the proposals' densities out of its acceptance ratio."""
    np.random.seed(seed)
    world, particle, trial, fields = worlds[0], particles[0], sources.copy(), np.zeros(ROWS)
    for _ in range(steps):
        move = deck[np.random.randint(deck.size)]
        first, end = m.draw_rows(ROWS, move, 2 * ROWS, True)
        ratio = m.propose(world, particle, elements, sources, trial, fields, move, first, end)
        m.decide(world, particle, elements, sources, trial, first, end, ratio * (not is_broken))


def run(sampler, deck, steps, is_broken, seed):
    state = sampler.worlds, sampler.particles, sampler.elements, sampler.groupings[0]
    chain(*state, np.array(deck), steps, is_broken, seed)
    return shape(sampler.groupings[0, :ROWS].tolist())


def total_variation(counts, exact):
    return sum(abs(counts[key] / counts.total() - exact[key]) for key in exact) / 2


DECKS = [
    ([m.REASSIGN], False),
    ([m.SWAP, m.SWAP, m.REASSIGN], False),
    ([m.REALLOT], False),
    ([m.REALLOT], True),
]


@pytest.mark.parametrize(("deck", "is_broken"), DECKS)
def test_groupings_come_as_often_as_enumeration_says(deck, is_broken):
    sampler, exact = small_sampler(), posterior()
    assert max(exact.values()) < 0.7
    assert total_variation(Counter(PRIOR), exact) > 0.3
    counts = Counter(run(sampler, deck, 12, is_broken, seed) for seed in range(15_000))
    assert (total_variation(counts, exact) < 0.025) != is_broken


@pytest.mark.parametrize(("deck", "is_broken"), DECKS)
def test_with_embeddings_that_say_nothing_the_moves_keep_the_prior(deck, is_broken):
    deaf = replace(SMALL, own_variance=1e-9)
    sampler = small_sampler(deaf)
    counts = Counter(run(sampler, deck, 12, is_broken, seed) for seed in range(15_000))
    assert (total_variation(counts, PRIOR) < 0.03) != is_broken


@pytest.mark.parametrize("is_broken", [False, True])
def test_alternating_moves_with_fresh_embeddings_keeps_the_prior(is_broken):
    """Geweke 2004. Each chain starts from a draw of the prior."""
    sampler, rng, counts = small_sampler(), np.random.default_rng(0), Counter()
    for seed, start in enumerate(rng.choice(len(GROUPINGS), 2_500, p=list(PRIOR.values()))):
        sampler.groupings[0, :ROWS] = sources = GROUPINGS[start]
        for turn in range(3):
            show(sampler, draw_means(sources, rng))
            sources = run(sampler, [m.REALLOT] * 4 + [m.SWAP], 12, is_broken, 3 * seed + turn)
        counts[sources] += 1
    expected = counts.total() * np.array(list(PRIOR.values()))
    assert (stats.chisquare([counts[key] for key in PRIOR], expected).pvalue > 1e-3) != is_broken


@pytest.mark.parametrize(("moves", "weighted"), [(0, True), (40, True), (0, False)])
def test_the_whole_filter_agrees_with_enumeration(moves, weighted):
    particles, counts = 128, Counter()
    sampler, silence = small_sampler(particles=particles), np.zeros((2, DIMENSIONS), np.float32)
    pause = silence, silence[0, :2], silence
    # A particle that is stepped alone is never weighed against another.
    crowds = [slice(None)] if weighted else [slice(i, i + 1) for i in range(particles)]
    for _ in range(150):
        sampler.worlds[["size", "since_fold"]], sampler.particles["log_weight"] = (0, 0), 0
        sampler.refresh()
        for beat in (1, 2, 1, 1):
            sampler.worlds["open"] = beat
            for rows in crowds:
                worlds = sampler.worlds.copy()
                own = worlds, sampler.particles[rows], sampler.elements, sampler.groupings[rows]
                stepping.hear(*own, np.zeros(particles), *pause, sampler._seed())
            sampler.worlds[:] = worlds
            sampler.move(moves, 2 * ROWS)
        weights = special.softmax(sampler.particles["log_weight"])
        for weight, sources in zip(weights, sampler.groupings[:, :ROWS].tolist(), strict=True):
            counts[shape(sources)] += weight
    assert (total_variation(counts, posterior()) < 0.03) == weighted


def conversation(turns, rng, people=3, steps=120):
    """Embeddings, weights and band powers for each step, and who speaks."""
    voices = 0.8 * rng.standard_normal((people, DIMENSIONS))
    who = np.repeat(turns, steps)
    embeddings = np.zeros((len(who), 2, DIMENSIONS), np.float32)
    embeddings[:, 0] = voices[who] + 3 * rng.standard_normal((len(who), DIMENSIONS))
    weights = np.zeros((len(who), 2), np.float32)
    weights[:, 0] = np.arange(len(who)) % steps < steps - 10
    return list(zip(embeddings, weights, weights[..., None].copy(), strict=True)), who, voices


def seats_played(posterior, steps, moves=64):
    played = []
    for step in steps:
        posterior.step(*step, moves, 0)
        played.append(posterior.shares[0].argmax())
    return np.array(played)


def test_people_keep_their_seats_long_after_they_have_left_the_window():
    turns = [0, 1, 2] + [0, 2] * 15 + [1, 0, 2]
    steps, who, _ = conversation(turns, np.random.default_rng(0))
    assert len(who) / PLAIN.beat_steps > 1.8 * WINDOW_ELEMENTS
    sampler = Sampler(cast(PLAIN), 4, seed=0)
    assert np.mean((seats_played(sampler, steps) == who)[-360:]) > 0.85

    successor = Sampler(cast(PLAIN), 4, seed=1)
    successor.recall(sampler.identities())
    assert np.mean(seats_played(successor, steps[-120:]) == 2) > 0.85


def test_the_tallies_that_moves_keep_up_equal_fresh_ones():
    sampler = Sampler(cast(PLAIN), 4, seed=0)
    seats_played(sampler, conversation([0, 1, 2] * 7, np.random.default_rng(1))[0][:-17])
    kept = sampler.particles.copy()
    sampler.refresh()
    assert kept["score"] == pytest.approx(sampler.particles["score"])
    assert np.array_equal(kept["tally"]["counts"], sampler.particles["tally"]["counts"])


def test_moves_find_a_second_talker_whom_the_filter_misses():
    steps, who, _ = conversation([0, 1] * 4, np.random.default_rng(2))
    wary = cast(replace(PLAIN, birth=30), 2)
    with_moves, without = (seats_played(Sampler(wary, 4, 0), steps, moves) for moves in (64, 0))
    assert np.mean((with_moves == who)[480:]) > 0.9
    assert not without.any()


def test_hindsight_numbers_people_as_they_enter_and_the_enrolled_come_first():
    steps, who, voices = conversation([2, 1, 0, 1, 2, 0], np.random.default_rng(3))
    known = cast(PLAIN, 4, [Identity(20, voices[0])])
    survey = Survey(known)
    for step in steps:
        survey.step(*step)
    played = seats_played(Replay(known, survey.elements, 4, 64, seed=0), steps)
    assert np.mean(played == np.array([0, 2, 1])[who]) > 0.97


def test_the_window_stays_bounded_however_solos_and_duets_alternate():
    sampler, rng = Sampler(cast(PLAIN, 2), 1, seed=0), np.random.default_rng(0)
    silence = np.zeros((2, DIMENSIONS), np.float32)
    for beat in rng.integers(1, 3, 3_000):
        assert sampler.worlds["size"][0] + 2 <= len(sampler.elements)
        sampler.worlds["open"] = beat
        sampler.step(silence, silence[0, :2], silence, 0, 0)
