"""Experiments on which tones of a sequence are heard as one stream."""

from collections.abc import Iterator, Sequence

from tools.tracker.listener import Listener, Sources, source_of
from tools.tracker.results import Check
from tools.tracker.stimuli import laid_out, partials, ramped, tone_sequence


def bouncing(ear: Listener) -> Iterator[Check]:
    """Crossing scales are heard to bounce, unless one is richer (Tougas and Bregman 1985)."""
    hz = [ear.pitch * f for f in (504, 1600, 635, 1270, 800, 1008, 1008, 800, 1270, 635, 1600, 504)]
    length_s = 0.1 / ear.tempo

    def two_streams(sources: Sources, one: Sequence[int], other: Sequence[int]) -> bool:
        a, b = ({source_of(sources, hz[n], (n + 0.5) * length_s) for n in s} for s in (one, other))
        return len(a) == len(b) == 1 and a != b and None not in a | b

    def crossing(sources: Sources) -> bool:
        return two_streams(sources, (0, 2, 8, 10), (1, 3, 9, 11))

    plain, rich = (
        laid_out(
            (n * length_s, ramped(partials(sounds[n % 2](f), length_s), 0.008, linear=True))
            for n, f in enumerate(hz)
        )
        for sounds in (
            [lambda f: [(f, 73)]] * 2,
            [lambda f: [(k * f, 67) for k in range(1, 5)], lambda f: [(f, 73)]],
        )
    )
    bounce = ear.expect(plain, lambda s: two_streams(s, (0, 2, 9, 11), (1, 3, 8, 10)))
    yield Check("bounces", bounce, at_least=0.8)
    yield Check("crosses", ear.expect(plain, crossing), at_most=0.1)
    yield Check("crosses if one scale has harmonics", ear.expect(rich, crossing), at_least=0.7)


def split_chance(
    ear: Listener, a_hz: float, semitones: float, level_db: float, spacing_s: float, cycles: int
) -> float:
    """That the last B of an ABA sequence shares a source with neither A beside it."""
    a_hz, spacing_s = a_hz * ear.pitch, spacing_s / ear.tempo
    b_hz, last_s = a_hz * 2 ** (semitones / 12), 4 * (cycles - 1) * spacing_s + 0.025

    def is_split(sources: Sources) -> bool:
        before, b, after = (
            source_of(sources, hz, last_s + n * spacing_s)
            for n, hz in enumerate((a_hz, b_hz, a_hz))
        )
        return None not in (before, b, after) and b not in (before, after)

    sequence = [a_hz, b_hz, a_hz, None] * cycles
    return ear.expect(tone_sequence(sequence, level_db, 0.05, spacing_s), is_split)


def streaming(ear: Listener) -> Iterator[Check]:
    """ABA splits when the tones are far apart and fast (van Noorden 1975)."""

    def split(semitones: int, spacing_ms: int) -> float:
        return split_chance(ear, 1000, semitones, 70, spacing_ms / 1000, 8)

    far = min(split(semitones, ms) for semitones in (9, 12) for ms in (67, 100))
    near = max(split(semitones, ms) for semitones in (1, 3) for ms in (67, 100, 150))
    yield Check("splits at 9 and 12 semitones, least", far, at_least=0.8)
    yield Check("at 1 and 3, most", near, at_most=0.2)


def tempo(ear: Listener) -> Iterator[Check]:
    """At 6 semitones, the faster sequence splits more."""
    fast, slow = (split_chance(ear, 1000, 6, 70, spacing_s, 8) for spacing_s in (0.067, 0.15))
    yield Check("67 ms less 150 ms", fast - slow, at_least=0.3)


def build_up(ear: Listener) -> Iterator[Check]:
    """Splitting takes seconds (Thompson, Carlyon and Cusack 2011)."""
    yield Check("8 semitones, 1 cycle", split_chance(ear, 500, 8, 55, 0.125, 1), at_most=0.2)
    yield Check("12 cycles", split_chance(ear, 500, 8, 55, 0.125, 12), at_least=0.7)
    yield Check("4 semitones, 12 cycles", split_chance(ear, 500, 4, 55, 0.125, 12), at_most=0.3)


def capture(ear: Listener) -> Iterator[Check]:
    """Captor tones draw distractors away from two targets (Bregman and Rudnicky 1975)."""

    def freed(captor_hz: int, captor_db: int) -> float:
        time_s, sounds, places = 0.0, [], []
        for role in "CCCD12DCC":
            hz = ear.pitch * {"C": captor_hz, "D": 1460, "1": 2400, "2": 2200}[role]
            sound = partials([(hz, captor_db if role == "C" else 60)], 0.045)
            sounds.append((time_s, ramped(sound, 0.006, linear=True)))
            places += [(hz, time_s + 0.022)] * (role != "C")
            time_s += (0.054 + 0.064 * (role == "C" or len(sounds) == 7)) / ear.tempo

        def apart(sources: Sources) -> bool:
            before, one, two, after = (source_of(sources, *place) for place in places)
            return one is not None and one == two and one not in (before, after)

        return ear.expect(laid_out(sounds), apart)

    yield Check("targets freed by near captors", min(freed(1030, 60), freed(1460, 65)), 0.6)
    yield Check("by none or far ones", max(freed(0, 0), freed(590, 63)), at_most=0.3)


def competition(ear: Listener) -> Iterator[Check]:
    """Whether A and B pair up depends on the other two tones (Bregman 1978)."""
    spacing_s = 0.11 / ear.tempo

    def paired(*four_hz: float) -> float:
        hz = [ear.pitch * f for f in four_hz]

        def is_paired(sources: Sources) -> bool:
            a, b, x, y = (source_of(sources, hz[n], (12.45 + n) * spacing_s) for n in range(4))
            return a is not None and a == b and a not in (x, y)

        return ear.expect(tone_sequence(hz * 4, 70, spacing_s - 0.01, spacing_s), is_paired)

    isolating = [(2800, 1556, 600, 333), (600, 333, 2800, 1556)]
    isolating += [(2800, 2642, 1556, 1468), (333, 314, 600, 566)]
    absorbing = (2800, 1556, 2642, 1468), (600, 333, 566, 314), (2800, 600, 1468, 314)
    yield Check("isolating sets, third best", sorted(paired(*s) for s in isolating)[1], 0.5)
    yield Check("absorbing sets, most", max(paired(*s) for s in absorbing), at_most=0.2)
