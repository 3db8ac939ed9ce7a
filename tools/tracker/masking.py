"""Experiments on what is heard in and behind noise."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from stream_asa.dsp.arrays import Doubles
from stream_asa.plugins.scene_report import SPECTRUM_HZ
from tools.tracker.listener import Listener, Sources, covers, has_tone
from tools.tracker.results import Check
from tools.tracker.stimuli import RATE, Band, laid_out, noise, ramped, rms, shaped_noise, tone

_LIFT_DB = 20  # the completion stimuli are played this much higher than they are quoted


def continuity(ear: Listener) -> Iterator[Check]:
    """A tone goes on behind a noise that could mask it (Warren, Obusek and Ackroff 1972)."""
    hz, length_s = 1000 * ear.pitch, 0.3 / ear.tempo

    def spans(noise_db: float, silence_s: float = 0) -> float:
        step_s = length_s + (silence_s or -0.01)
        beep = tone(hz, 60, length_s)
        return ear.expect(
            lambda rng: laid_out(
                [
                    (0, beep),
                    (step_s, noise([(0, RATE, noise_db)], length_s, rng)),
                    (2 * step_s, beep),
                ]
            ),
            lambda sources: has_tone(sources, hz, length_s - 0.03, 2 * step_s + 0.03),
        )

    chances = [spans(noise_db) for noise_db in (15, 25, 35, 50)]
    yield Check("goes on behind loud noise", chances[-1], at_least=0.8)
    yield Check("worst fall as the noise rises", max(0, -min(np.diff(chances))), at_most=0.1)
    yield Check("behind faint noise", chances[0], at_most=0.1)
    yield Check("with 50 ms gaps", spans(50, 0.05), at_most=0.2)


def notched_continuity(ear: Listener) -> Iterator[Check]:
    """Only the noise near the tone's frequency counts."""

    def limit_db(hz: float, notch_db: float) -> float:
        def stimulus(rng: Generator) -> Doubles:
            def gain(f: Doubles) -> Doubles:
                notch = np.where(abs(np.log2((f + 1) / ear.pitch / 990)) < 0.5, -notch_db, 0)
                return np.asarray(10 ** (notch / 20) * (f > 20) / np.sqrt(f + 1))

            burst = ramped(shaped_noise(gain, 0.3, rng))
            sounds = [tone(hz, level_db, 0.3), burst * rms(80) / burst.std()] * 3
            return laid_out((0.29 * n, sound) for n, sound in enumerate(sounds))

        low_db, high_db = 40.0, 84.0
        for _ in range(4):  # bisection, for the level at which it is heard to go on half the time
            level_db = (low_db + high_db) / 2
            goes_on = ear.expect(stimulus, lambda s: has_tone(s, hz, 0.85, 1.2)) > 0.5
            low_db, high_db = (level_db, high_db) if goes_on else (low_db, level_db)
        return (low_db + high_db) / 2

    def dip_db(notch_db: float) -> float:
        below, inside, above = (limit_db(ear.pitch * f, notch_db) for f in (500, 1000, 2000))
        return (below + above) / 2 - inside

    yield Check("dip in the notch, dB", dip_db(40), at_least=8)
    yield Check("with no notch", dip_db(0), at_most=4)


def abrupt_or_gradual(ear: Listener) -> Iterator[Check]:
    """A sudden rise is a second noise, and a slow one is not (Cusimano et al. 2018)."""

    def two_noises(transition_s: float) -> float:
        def stimulus(rng: Generator) -> Doubles:
            hiss = noise([(0, RATE, 30)], 2.1 / ear.tempo, rng)
            inside_s = (0.25 - abs(np.arange(len(hiss)) / RATE * ear.tempo - 1.05)) / ear.tempo
            raised = (0.5 + inside_s / transition_s).clip(0, 1)
            return laid_out([(0, hiss * 10 ** (12 * raised / 20))])

        def are_two(sources: Sources) -> bool:
            middle_s = 1.05 / ear.tempo
            return (
                sum(e.kind == "noise" and covers(e, middle_s, middle_s) for s in sources for e in s)
                >= 2
            )

        return ear.expect(stimulus, are_two)

    yield Check("two noises if abrupt", two_noises(0.001), at_least=0.8)
    yield Check("if gradual", two_noises(0.25), at_most=0.2)


def _middle_db(
    ear: Listener, target: Sequence[Band], masker: Sequence[Band], pause: bool = False
) -> float:
    """The level in each Hz from 800 to 1600 Hz of the short elements."""

    def stimulus(rng: Generator) -> Doubles:
        def played(bands: Sequence[Band], seconds: float) -> Doubles:
            moved = [(low * ear.pitch, high * ear.pitch, db + _LIFT_DB) for low, high, db in bands]
            return noise(moved, seconds, rng)

        spans = [(0, 0.3), (0.45, 0.3)] if pause else [(0, 0.75)]
        maskers = [(start_s, played(masker, seconds)) for start_s, seconds in spans if masker]
        return laid_out([*maskers, (0.3, played(target, 0.15))])

    def middle_db(sources: Sources) -> float:
        inside = abs(np.log2(SPECTRUM_HZ / ear.pitch / 1131)) < 0.5
        levels_db = [
            np.mean(np.array(e.spectrum_db)[inside])
            for source in sources
            for e in source
            if e.spectrum_db and e.offset_s - e.onset_s < 0.25 and covers(e, 0.375, 0.375)
        ]
        if not levels_db:
            return np.nan
        return float(10 * np.log10(np.sum(10 ** (np.array(levels_db) / 10))))

    return ear.expect(stimulus, middle_db) + 120 - _LIFT_DB - ear.gain_db


def _flanks(level_db: float) -> list[Band]:
    return [(100, 500, level_db), (2500, 7500, level_db)]


def completion(ear: Listener) -> Iterator[Check]:
    """A masked band of a short noise is filled in (McDermott and Oxenham 2008)."""
    target, masker = _flanks(20), [(500.0, 2500.0, 20.0)]
    bare_db, masked_db = _middle_db(ear, target, []), _middle_db(ear, target, masker)
    yield Check("middle band with no masker, dB", bare_db)
    yield Check("behind the masker", masked_db, bare_db + 10, 22)
    yield Check("really at 30", _middle_db(ear, [*target, (500, 2500, 30)], []), 26, 34)
    edges_db = _middle_db(ear, target, [(500, 600, 20), (2080, 2500, 20)])
    yield Check("masker only at the edges", edges_db, at_most=masked_db - 5)
    yield Check("masker paused", _middle_db(ear, target, masker, True), at_most=masked_db - 5)


def completion_by_level(ear: Listener) -> Iterator[Check]:
    """What is filled in follows the target, up to what the masker could hide."""
    heard_db = [_middle_db(ear, _flanks(db), [(500, 2500, 40 - db)]) for db in range(5, 35, 5)]
    listeners_db = 2, 7, 10, 8, 4.5, 0
    yield Check("correlation with listeners", np.corrcoef(heard_db, listeners_db)[0, 1], 0.7)
    yield Check("place of the peak", float(np.argmax(heard_db)) + 1, 3, 4)
    yield Check("ends under it, dB", max(heard_db) - max(heard_db[0], heard_db[-1]), at_least=4)


def comodulation(ear: Listener) -> Iterator[Check]:
    """Noise that swells as one hides a tone less (Hall, Haggard and Fernandes 1984)."""
    hz = 1000 * ear.pitch

    def detected(width_hz: float, modulated: bool, level_db: float) -> float:
        def stimulus(rng: Generator) -> Doubles:
            hiss = shaped_noise(lambda f: rms(40) * (abs(f - hz) < width_hz / 2), 0.4, rng)
            swell = shaped_noise(lambda f: 1.0 * (f <= 10), 0.4, rng)
            hiss *= swell / np.sqrt(np.mean(swell**2)) if modulated else 1
            return laid_out([(0, ramped(hiss, 0.05)), (0, tone(hz, level_db, 0.4, 0.05))])

        return ear.expect(stimulus, lambda sources: has_tone(sources, hz, 0.2, 0.2))

    def release_db(width_hz: float) -> float:
        plain_db, modulated_db = (
            next((db for db in range(40, 90, 5) if detected(width_hz, modulated, db) >= 0.5), 90)
            for modulated in (False, True)
        )
        return plain_db - modulated_db

    yield Check("release in a wide band, dB", wide_db := release_db(1000), at_least=5)
    yield Check("in a narrow one", release_db(100), at_most=wide_db - 3)
    yield Check("a tone where there is none", detected(1000, True, -99), at_most=0.1)
