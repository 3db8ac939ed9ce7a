"""Play double vowels, and vowels and speech with intrusions, to the `oscillators` preset."""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import gammatone, resample_poly

from stream_asa import Separator
from stream_asa.dsp.arrays import Doubles
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.oscillators.layout import CENTRES_HZ, CHANNELS
from stream_asa.presets.loading import load
from tools.tracker.listener import Listener, Sources, source_of
from tools.tracker.results import Check
from tools.tracker.stimuli import (
    RATE,
    laid_out,
    modulated_partial,
    partials,
    ramped,
    rms,
    tone,
    vowel_partials,
)

FORMANTS_HZ = {
    "i": (310, 2790, 3310, 4200),
    "a": (730, 1090, 2440, 3400),
    "u": (370, 950, 2670, 3800),
    "e": (530, 1840, 2480, 3500),
    "ae": (860, 2050, 2850, 4000),
}
_BANDWIDTHS_HZ = (80, 100, 150, 200)
_PITCH_PAIRS_HZ = ((220, 120), (105, 190), (170, 135), (250, 110))
_SPEECH = Path(__file__).parents[2] / "tests/data/voice.flac"


def vowel(name: str, f0_hz: float, seconds: float = 0.5) -> Doubles:
    formants = list(zip(FORMANTS_HZ[name], _BANDWIDTHS_HZ, strict=True))
    return ramped(partials(vowel_partials(f0_hz, formants, 70), seconds))


def streams_of(sound: Doubles, settings: Sequence[str]) -> Doubles:
    separator = Separator("oscillators", RATE, settings)
    late = separator.latency_samples
    return np.array(list(separator.process(np.pad(sound, (0, late))).values()), float)[:, late:]


def gains_db(parts: Sequence[Doubles], settings: Sequence[str]) -> Doubles:
    """(groups, parts): the gain in scale-invariant SDR over the mix."""
    truths = np.array([laid_out([(0, part)]) for part in parts])
    signals = np.vstack([truths.sum(0), streams_of(truths.sum(0), settings)[:2] + 1e-12])
    cosines = signals @ truths.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (signals, truths)))
    sdr_db = 10 * np.log10(cosines**2 / (1 - cosines**2) + 1e-9)
    return np.asarray(sdr_db[1:] - sdr_db[0])


def lesser_gain_db(parts: Sequence[Doubles], settings: Sequence[str]) -> float:
    """Of two parts, each on a group of its own."""
    gains = gains_db(parts, settings)
    return float(max(gains.diagonal().min(), gains[::-1].diagonal().min()))


def share_in_one(sound: Doubles, settings: Sequence[str]) -> float:
    energies = np.square(streams_of(laid_out([(0, sound)]), settings)).sum(axis=1)
    return float(energies[:2].max() / energies.sum())


def channels_with_their_voice(parts: Sequence[Doubles], settings: Sequence[str]) -> int:
    """Those that are most often in the group of the part that is louder in them."""
    splitter, groups = Splitter(load("oscillators", settings).plugins(), RATE, seed=0), []
    splitter.watch(lambda frame: groups.append(frame.published["firing"].groups.copy()))
    splitter.process(np.sum(parts, axis=0, dtype=np.float32))
    in_first = (np.array(groups) == 0).sum(axis=0) > (np.array(groups) == 1).sum(axis=0)
    filters = [gammatone(hz, "fir", numtaps=RATE // 20, fs=RATE)[0] for hz in CENTRES_HZ]
    one, other = ([np.convolve(part, taps).std() for taps in filters] for part in parts)
    agreed = int(np.sum(in_first == np.greater(one, other)))
    return max(agreed, CHANNELS - agreed)


def double_vowel(settings: Sequence[str]) -> Iterator[Check]:
    pair = vowel("i", 220), vowel("a", 120)
    yield Check("/i/ and /a/, the lesser gain, dB", lesser_gain_db(pair, settings), at_least=5)
    yield Check("channels with their voice", channels_with_their_voice(pair, settings), at_least=20)
    uncoupled = lesser_gain_db(pair, [*settings, "oscillators.coupling=0"])
    yield Check("with the coupling off", uncoupled, at_most=1)
    unison = vowel("i", 120) + vowel("a", 120)
    yield Check("share in one group at one pitch", share_in_one(unison, settings), at_least=0.9)
    yield Check("of /a/ alone", share_in_one(pair[1], settings), at_least=0.9)


def other_vowels(settings: Sequence[str]) -> Iterator[Check]:
    gains = [
        lesser_gain_db([vowel(one, one_hz), vowel(other, other_hz)], settings)
        for one, other in combinations(FORMANTS_HZ, 2)
        for one_hz, other_hz in _PITCH_PAIRS_HZ
    ]
    yield Check(
        f"median lesser gain of {len(gains)} pairs, dB", float(np.median(gains)), at_least=5
    )
    yield Check("share that reach 5 dB", float(np.mean(np.array(gains) >= 5)))


def _intrusions(sound: Doubles, settings: Sequence[str], least_db: float) -> Iterator[Check]:
    seconds = len(sound) / RATE
    siren = modulated_partial(lambda t: 1000 - 400 * np.cos(4 * np.pi * t), 70)
    for name, intrusion in {
        "a tone": tone(2000, 70, seconds),
        "noise": ramped(rms(70) * np.random.default_rng(0).standard_normal(len(sound))),
        "a siren": ramped(np.resize(siren, len(sound))),
    }.items():
        gain_db = gains_db([sound, intrusion], settings)[:, 0].max()
        yield Check(f"against {name}, dB", gain_db, at_least=least_db)
    yield Check("alone, share in one group", share_in_one(sound, settings), at_least=0.9)


def vowel_with_intrusion(settings: Sequence[str]) -> Iterator[Check]:
    return _intrusions(vowel("a", 120), settings, 4)


def speech_with_intrusion(settings: Sequence[str]) -> Iterator[Check]:
    speech, rate_hz = soundfile.read(_SPEECH)
    speech = resample_poly(speech, RATE, rate_hz)
    return _intrusions(speech * rms(70) / speech.std(), settings, 3)


def proposals_to_the_tracker(settings: Sequence[str]) -> Iterator[Check]:
    """How often the posterior of `sources` has each voice of a double vowel, at one move budget."""
    without = "chain=[{plugin: detector, proposals: true}, {plugin: tracker}]"
    for label, chain in (("with the network", []), ("without", [without])):
        ear, found = Listener(1, [*chain, *settings]), []
        for names, pitches_hz in product(combinations(FORMANTS_HZ, 2), _PITCH_PAIRS_HZ):
            sound = laid_out([(0, vowel(*each)) for each in zip(names, pitches_hz, strict=True)])
            found.append(ear.expect(sound, partial(_share_found, pitches_hz)))
        yield Check(f"voices found {label}", float(np.mean(found)))


def _share_found(pitches_hz: Sequence[float], sources: Sources) -> float:
    return float(np.mean([source_of(sources, hz, 0.25) is not None for hz in pitches_hz]))


EXPERIMENTS = {
    "D7 Double vowel": double_vowel,
    "D7 Other vowels and pitches": other_vowels,
    "D8 A vowel": vowel_with_intrusion,
    "D8 Real speech": speech_with_intrusion,
    "In `sources`, double vowels": proposals_to_the_tracker,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    settings = parser.parse_args().set
    print("| Row | Results (criteria) |\n|---|---|")
    for title, experiment in EXPERIMENTS.items():
        print(f"| {title} | {'; '.join(map(str, experiment(settings)))} |", flush=True)


if __name__ == "__main__":
    main()
