"""The sampler draws from the posterior that it claims to, and these tests see it if it does not.

Each drives the shipped moves. A broken sampler is one whose acceptance ratio has a term taken out.
"""

import itertools
from collections import Counter
from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy import special, stats

from stream_asa.dsp.columns import COLUMN_S, Columns
from stream_asa.dsp.framing import Framing
from stream_asa.plugins.elements import HARMONIC, MAX_PROPOSALS, NOISE, OPEN, PROPOSAL, TONE
from stream_asa.plugins.tracker.rendering import moves as m
from stream_asa.plugins.tracker.rendering.guesses import update_guesses
from stream_asa.plugins.tracker.rendering.likelihood import list_candidates, run_column
from stream_asa.plugins.tracker.rendering.model import Model
from stream_asa.plugins.tracker.rendering.prior import log_prior
from stream_asa.plugins.tracker.rendering.sampler import Sampler
from stream_asa.plugins.tracker.rendering.scene import count_since
from stream_asa.plugins.tracker.rendering.state import RING_COLUMNS, TICKS
from tools.tracker.prior_draws import Element, draw_scene

FRAMING = Framing.at(16_000)
NO_PROPOSALS = np.zeros(MAX_PROPOSALS, PROPOSAL)
BASIC = [m.BIRTH, m.DEATH]
FAMILIES = {
    "birth and death": BASIC,
    "replace": [*BASIC, *[m.REPLACE, m.ONE_FOR_TWO, m.TWO_FOR_ONE] * 2],
    "adjust": [*BASIC, *[m.ADJUST, m.ADJUST_OFFSET] * 3],
    "cut and join": [*BASIC, *[m.CUT, m.JOIN] * 4],
    "fuse and unfuse": [*BASIC, *[m.FUSE, m.UNFUSE] * 16],
    "shed and absorb": [*BASIC, *[m.SHED, m.ABSORB] * 8],
    "regroup": [*BASIC, m.REASSIGN, m.SPLIT_OR_MERGE, m.SWAP_TAILS],
}
# Short, busy scenes with traits close together, so that every move is often accepted.
SMALL = replace(
    Model(),
    births_per_s=18,
    go_on_chance=0.7,
    gap_scale_s=0.1,
    pause_s=0.03,
    log_duration_mean=-3.3,
    log_duration_sd=0.8,
    crowding_nats=(0, 0, 0, 0.1, 0.3, 0.6, 1, 2, 3),
    doubling_nats=0,  # it depends on the audio, so no scene can be drawn with it
    max_elements=6,
    trait_mean=((9, 40, 0, 0), (7, 40, 0, 4), (16, 20, 0, 6)),
    trait_sd=((2, 3, 1, 1), (2, 3, 0.3, 2), (2, 3, 0.3, 2)),
    drift_sd=np.broadcast_to(np.outer((0.3, 0.4, 0.5), (2, 3, 0.3, 2)), (3, 3, 4)),
    jitter_sd=np.broadcast_to(np.outer((0.7, 0.8, 1), (2, 3, 0.3, 2)), (3, 3, 4)),
    guess_sd=((2, 3, 1, 1), (2, 3, 0.3, 2), (2, 3, 0.3, 2)),
    horizons=(2, 3, 4, 6, 96, 96, 96, 96, 96, 96),
    error_sd_db=1e6,
    blind_births=0.3,
    blind_end_chance=0.3,
)
COLUMNS = 8


@numba.njit
def chain(world, particle, deck, steps, broken_move, seed):
    """A broken birth or death omits the choice among elements; another move, a small factor."""
    np.random.seed(seed)
    for _ in range(steps):
        move, start = deck[np.random.randint(deck.size)], m.draw_start(world)
        log_ratio = m.propose(world, particle, move, start)
        if broken_move == m.BIRTH and move == m.BIRTH:
            log_ratio += np.log(max(count_since(world.trial, start), 1))
        elif broken_move == m.BIRTH and move == m.DEATH:
            log_ratio -= np.log(max(count_since(particle.scene, start), 1))
        elif move == broken_move and move in (m.CUT, m.UNFUSE, m.SHED):
            log_ratio += np.log(4)
        elif move == broken_move:
            log_ratio += np.log(2) * (1 if world.trial.sources[1].size else -1)
        m.decide(world, particle, log_ratio)


@numba.njit
def score(world, particle, errors_db):
    """Scores the scene afresh. Given errors, it first draws the data that they make."""
    total, candidates = 0.0, list_candidates(world, particle.scene, 0)
    for column in range(world.now):
        if len(errors_db):
            run_column(world, particle.scene, particle.course, column, candidates)
            world.heard_db[column][:] = errors_db[column] - 10 * np.log10(world.total)
        total += run_column(world, particle.scene, particle.course, column, candidates)
    return total, total + log_prior(world, particle, particle.scene)


@numba.njit
def guess(world, proposals):
    update_guesses(world, proposals)


NO_ERRORS = np.zeros((0, 64))


def run(sampler, deck, steps, seed, broken_move=-1):
    chain(sampler.world, sampler.particles[0], np.array(deck), steps, broken_move, seed)


def quiet_sampler(model, columns, particles=1):
    sampler = Sampler(model, FRAMING, particles, seed=0)
    sampler.world["now"], sampler.world["floor"], sampler.world["heard_db"] = columns, 100, 20
    return sampler


def put(sampler, sources, rng=None):
    scene = sampler.particles[0]["scene"]
    rows = [(e, number) for number, source in enumerate(sources) for e in source]
    rows.sort(key=lambda row: (row[0].onset, row[0].traits[0]))
    scene["size"], scene["sources"] = len(rows), 0
    for row, (e, number) in zip(scene["elements"], rows, strict=False):
        row["onset"], row["offset"], row["kind"] = e.onset, e.offset, e.kind
        row["lively"], row["traits"], row["source"] = e.lively, e.traits, number
        row["onset_tick"], row["offset_tick"] = rng.integers(TICKS, size=2) if rng else (0, 0)
        scene["sources"][number] = len(sources[number]), e.kind, 0, True, False, False
    return score(sampler.world, sampler.particles[0], NO_ERRORS)


def elements_of(sampler, particle=0):
    scene = sampler.particles[particle]["scene"]
    return scene["elements"][: scene["size"]]


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for i in range(len(rest)):
            yield [*rest[:i], [items[0], *rest[i]], *rest[i + 1 :]]


def grouping(elements):
    """The scene's shape, whatever rows its sources have."""
    sources = {}
    for onset, offset, source in elements[["onset", "offset", "source"]].tolist():
        sources.setdefault(source, []).append((onset, offset))
    return tuple(sorted(map(tuple, sources.values())))


def total_variation(counts, exact):
    total = sum(counts.values())
    return sum(abs(counts[key] / total - exact.get(key, 0)) for key in {*counts, *exact}) / 2


@pytest.mark.parametrize(
    ("deck", "broken_move"),
    [
        ([m.REASSIGN], -1),
        ([m.SPLIT_OR_MERGE], -1),
        ([m.SPLIT_OR_MERGE, m.SWAP_TAILS, m.SWAP_TAILS], -1),
        ([m.REASSIGN], m.REASSIGN),
        ([m.SPLIT_OR_MERGE], m.SPLIT_OR_MERGE),
    ],
)
def test_groupings_come_as_often_as_enumeration_says(deck, broken_move):
    sampler = quiet_sampler(
        replace(SMALL, births_per_s=5, trait_mean=np.full((3, 4), (16, 70, 0, 0)), pause_s=0.3), 60
    )
    tones = [
        Element(8 * n, 8 * n + length, TONE, False, np.array([pitch, 70, 0, 0]))
        for n, (pitch, length) in enumerate([(15, 5), (16.5, 5), (15.2, 10), (16.8, 5), (16, 4)])
    ]
    exact = {}
    for sources in partitions(tones):
        log_posterior = put(sampler, sources)[1]
        exact[grouping(elements_of(sampler))] = log_posterior
    exact = dict(zip(exact, special.softmax(list(exact.values())), strict=True))
    assert max(exact.values()) < 0.5
    put(sampler, [[tone] for tone in tones])
    counts = Counter()
    for seed in range(20_000):
        run(sampler, deck, 12, seed, broken_move)
        counts[grouping(elements_of(sampler))] += 1
    assert (total_variation(counts, exact) < 0.02) == (broken_move < 0)


# Three columns, at most two elements, and traits so tight that they do not vary.
TINY = replace(
    SMALL,
    births_per_s=40,
    max_elements=2,
    trait_sd=np.full((3, 4), 1e-3),
    drift_sd=np.full((3, 3, 4), 1e-4),
    jitter_sd=np.full((3, 3, 4), 1e-3),
    guess_sd=np.full((3, 4), 1e-3),
    error_sd_db=12,
)
TINY_DATA_DB = 20 + np.outer((2, 14, 5), np.exp(-(((np.arange(64) - 16) / 9) ** 2)))


@pytest.fixture(scope="module")
def tiny_posterior():
    """Sums over every timing, tick, kind and grouping, with the prior worked out anew."""
    sampler, exact = quiet_sampler(TINY, 3), Counter()
    sampler.world["heard_db"][:3] = TINY_DATA_DB
    length = stats.lognorm(TINY.log_duration_sd, scale=np.exp(TINY.log_duration_mean) / COLUMN_S)

    def lasts(onset, offset, last=None):
        def beyond(n):
            alike = 0 if last is None else TINY.same_length_chance
            like_last = stats.logistic.sf(8 * np.log((n + 0.5) / (last or 1))) if n else 1
            return (1 - alike) * length.sf(n) + alike * like_last

        return beyond(min(offset, 3) - onset - 1) - (offset != OPEN) * beyond(offset - onset)

    def silent(columns, gaps=()):
        scale = (TINY.gap_scale_s + sum((gap + 0.5) * COLUMN_S for gap in gaps)) / COLUMN_S
        paced = stats.lomax(TINY.gap_shape + len(gaps), scale=scale).sf(columns)
        paused = np.exp(-columns * COLUMN_S / TINY.pause_s)
        return paced + TINY.pause_chance * (paused - paced)

    def prior(source):
        (onset, offset), *later = source
        chance, gaps = TINY.births_per_s * COLUMN_S / 3 * lasts(onset, offset), []
        for span in later:
            gaps = [span[0] - offset]
            chance *= TINY.go_on_chance * (silent(gaps[0]) - silent(gaps[0] + 1))
            chance *= lasts(*span, offset - onset)
            offset = span[1]
        return chance * (
            1 if offset == OPEN else 1 - TINY.go_on_chance * (1 - silent(3 - offset, gaps))
        )

    def likelihood(
        spans, kinds
    ):  # nothing is old enough to follow the sound, so liveliness is idle
        traits = np.array(TINY.trait_mean, float)
        put(
            sampler, [[Element(*s, k, False, traits[k])] for s, k in zip(spans, kinds, strict=True)]
        )
        elements, values = elements_of(sampler), []
        for ticks in itertools.product(range(TICKS), repeat=2 * len(spans)):
            elements["onset_tick"], elements["offset_tick"] = ticks[::2], ticks[1::2]
            values.append(score(sampler.world, sampler.particles[0], NO_ERRORS)[0])
        return np.mean(np.exp(values))

    spans = [(a, b) for a in range(3) for b in (1, 2, OPEN) if a < b]
    for count in range(3):
        for chosen in itertools.product(itertools.product(spans, range(3)), repeat=count):
            times, kinds = zip(*chosen, strict=True) if chosen else ((), ())
            fit, apart = likelihood(times, kinds), [(span,) for span in times]
            exact[tuple(sorted(apart))] += fit * np.prod(list(map(prior, apart))) / max(count, 1)
            if count == 2 and kinds[0] == kinds[1] and times[0][1] <= times[1][0]:
                exact[times,] += fit * prior(times)
    return {key: value / sum(exact.values()) for key, value in exact.items()}


@pytest.mark.parametrize("broken_move", [-1, m.BIRTH])
def test_births_and_deaths_come_as_often_as_enumeration_says(tiny_posterior, broken_move):
    sampler, counts = quiet_sampler(TINY, 3), Counter()
    sampler.world["heard_db"][:3] = TINY_DATA_DB
    put(sampler, [])
    for seed in range(30_000):
        run(sampler, m.MOVE_DECK, 60, seed, broken_move)
        counts[grouping(elements_of(sampler))] += 1
    assert (total_variation(counts, tiny_posterior) < 0.02) == (broken_move < 0)


@pytest.mark.parametrize(("moves", "weighted"), [(0, True), (20, True), (0, False)])
def test_the_whole_filter_agrees_with_enumeration(tiny_posterior, moves, weighted):
    """Each run is weighted by its estimate of the evidence, which makes the pool unbiased."""
    particles, counts = 64, Counter()
    sampler = Sampler(TINY, FRAMING, particles, seed=0)
    for _ in range(700):
        scenes = sampler.particles["scene"]
        scenes["size"] = scenes["sources"]["size"] = 0
        sampler.world["now"], sampler.log_evidence, sampler.weights[:] = 0, 0.0, 1 / particles
        for column_db in TINY_DATA_DB:
            sampler.hear(np.float32(10 ** (column_db / 10) - 100), 100.0, NO_PROPOSALS)
            sampler.move(moves * particles)
        for i, weight in enumerate(sampler.weights * np.exp(sampler.log_evidence)):
            counts[grouping(elements_of(sampler, i))] += weight if weighted else 1
    assert (total_variation(counts, tiny_posterior) < 0.025) == weighted


def statistics(elements):
    onset, offset, kind, source = (elements[key] for key in ("onset", "offset", "kind", "source"))
    pitch, level = elements["traits"].T[:2]
    length = np.minimum(offset, COLUMNS) - onset
    pairs = np.triu(source[:, None] == source, 1)
    return [
        *(len(elements), len(set(source.tolist())), (kind == TONE).sum(), (kind == HARMONIC).sum()),
        *(length.sum(), onset.sum(), (offset == OPEN).sum(), elements["lively"].sum()),
        np.sum((onset - np.minimum(offset, COLUMNS)[:, None])[pairs]),
        np.sum(abs(pitch - pitch[:, None])[pairs]),
        *(pitch.sum(), np.sum((level - 40)[kind != NOISE])),
    ]


def worst_z(sampler, step, chains):
    """Each chain starts from a forward draw, so a right sampler leaves the means where they are."""
    rng, changes = np.random.default_rng(0), []
    for seed in range(chains):
        put(sampler, draw_scene(SMALL, COLUMNS, rng), rng)
        before = statistics(elements_of(sampler))
        step(seed, rng)
        changes.append(np.subtract(statistics(elements_of(sampler)), before))
    return np.max(abs(np.mean(changes, axis=0)) / (stats.sem(changes) + 1e-12))


def with_guesses(sampler):
    """Fitted to the data, as in use."""
    proposals = NO_PROPOSALS.copy()
    proposals[:3] = [
        (5, OPEN, TONE, 400, 0.1),
        (4, OPEN, NOISE, 0, 0.1),
        (6, OPEN, HARMONIC, 250, 0.1),
    ]
    guess(sampler.world, proposals)


@pytest.mark.parametrize(
    ("family", "broken_move"),
    [
        *((name, -1) for name in FAMILIES),
        ("birth and death", m.BIRTH),
        ("cut and join", m.CUT),
        ("fuse and unfuse", m.UNFUSE),
        ("shed and absorb", m.SHED),
    ],
)
def test_with_no_data_each_family_of_moves_keeps_the_prior(family, broken_move):
    sampler, deck = quiet_sampler(SMALL, COLUMNS), FAMILIES[family]
    with_guesses(sampler)
    z = worst_z(
        sampler, lambda seed, _: run(sampler, deck, 100 * len(deck), seed, broken_move), 4_000
    )
    assert (z < 4) == (broken_move < 0)


@pytest.mark.parametrize("broken_move", [-1, m.BIRTH])
def test_alternating_moves_with_fresh_data_keeps_the_prior(broken_move):
    """Geweke 2004. With this power, the likelihood is Student's t over the 64 channels."""
    model, freedom = replace(SMALL, error_sd_db=15, error_power=48), 2 * 48 - 64
    sampler = quiet_sampler(model, COLUMNS)

    def alternate(seed, rng):
        for turn in range(5):
            scale_db = model.error_sd_db * np.sqrt(2 * 48 / rng.chisquare(freedom, (COLUMNS, 1)))
            errors_db = scale_db * rng.standard_normal((COLUMNS, 64))
            score(sampler.world, sampler.particles[0], errors_db)
            with_guesses(sampler)
            run(sampler, m.MOVE_DECK, 200, 5 * seed + turn, broken_move)

    assert (worst_z(sampler, alternate, 3_000) < 4) == (broken_move < 0)


def test_cached_scores_equal_fresh_ones_on_real_sound(mix):
    framing = Framing.at(48_000)
    sampler, columns = Sampler(Model(), framing, 2, seed=0), Columns(framing)
    for end in range(96_000, 96_000 + 2 * 256 * (RING_COLUMNS - 1), 256):
        columns.add(mix[end - 1536 : end])
        if columns.is_new:
            sampler.hear(columns.power, columns.floor, NO_PROPOSALS)
        sampler.move(300)
    particle, count = sampler.particles[0], sampler.world["now"]
    assert particle["scene"]["size"] > 3
    cached = particle["course"]["log_likelihood"][:count].sum()
    cached_prior = particle["scene"]["sources"]["log_prior"][
        particle["scene"]["sources"]["size"] > 0
    ].sum()
    particle["scene"]["sources"][["stale", "has_shortcut"]] = True, False
    assert score(sampler.world, particle, NO_ERRORS) == pytest.approx(
        (cached, cached + cached_prior)
    )
