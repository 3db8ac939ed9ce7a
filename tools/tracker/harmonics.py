"""Experiments on when a partial is heard apart from its harmonic sound."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from stream_asa.dsp.arrays import Doubles
from tools.tracker.listener import Listener, Sources, covers, has_tone, is_near
from tools.tracker.results import Check
from tools.tracker.stimuli import laid_out, modulated_partial, partials, ramped, vowel_partials


def mistuning(ear: Listener) -> Iterator[Check]:
    """A mistuned partial stands out (Moore, Glasberg and Peters 1986)."""
    f0_hz, length_s = 200 * ear.pitch, 0.42 / ear.tempo

    def heard_apart(shift_hz: float) -> float:
        hz = [n * f0_hz + shift_hz * ear.pitch * (n == 3) for n in range(1, 13)]

        def is_apart(sources: Sources) -> bool:
            beside = any(source[0].kind == "harmonic" for source in sources)
            return beside and has_tone(sources, hz[2], length_s / 2, length_s / 2)

        return ear.expect(
            laid_out([(0, ramped(partials([(f, 60) for f in hz], length_s)))]), is_apart
        )

    yield Check("apart at 60 and 80 Hz, least", min(heard_apart(60), heard_apart(80)), 0.8)
    yield Check("in tune", heard_apart(0), at_most=0.1)


def asynchrony(ear: Listener) -> Iterator[Check]:
    """A partial that starts early leaves its vowel (Darwin and Sutherland 1984)."""
    formants = [(438 * ear.pitch, 70.0), *((f, 150.0) for f in (2300, 2900, 3800, 4600))]
    vowel = vowel_partials(125 * ear.pitch, formants, 70)
    hz, level_db = vowel[3]

    def lasts(lead_s: float) -> float:
        added = partials([(hz, level_db + 6)], lead_s + 0.06)
        sounds = [(0.0, added), (lead_s, partials(vowel, 0.06))]
        stimulus = laid_out((at_s, ramped(s, 0.016, linear=True)) for at_s, s in sounds)
        return ear.expect(stimulus, lambda s: has_tone(s, hz, lead_s + 0.015, lead_s + 0.03))

    lead_s = round(0.24 / ear.tempo * hz) / hz  # whole cycles, so that it is in phase
    yield Check("a separate tone if it leads", lasts(lead_s), at_least=0.7)
    yield Check("if not", lasts(0), at_most=0.3)


def frequency_modulation(ear: Listener) -> Iterator[Check]:
    """Even partials that wobble together leave as a second voice (Reynolds and McAdams)."""
    f0_hz = 300 * ear.pitch

    def pitch_hz(number: int, depth: float, time_s: Doubles) -> Doubles:
        return np.asarray(number * f0_hz * (1 - depth * np.sin(4 * np.pi * ear.tempo * time_s)))

    def oboe(odd_depth: float, even_depth: float) -> Doubles:
        sound = sum(
            modulated_partial(partial(pitch_hz, n, odd_depth if n % 2 else even_depth), level_db)
            for n, level_db in enumerate((75, 63, 56, 52, 48, 48, 42, 46, 38, 45, 35, 39), 1)
        )
        return laid_out([(0, ramped(np.asarray(sound), 0.02, linear=True))])

    def are_two(sources: Sources) -> bool:
        return all(
            any(is_near(e, hz, 0.05) and covers(e, 0.3, 0.7) for source in sources for e in source)
            for hz in (f0_hz, 2 * f0_hz)
        )

    depth = 70 / 300
    one = min(ear.expect(oboe(d, d), lambda sources: len(sources) == 1) for d in (0, depth))
    yield Check("two voices", ear.expect(oboe(0, depth), are_two), at_least=0.7)
    yield Check("one if all or none wobble", one, at_least=0.8)
