"""Score the oscillator network and its controls on vowels, talkers, and speech with intrusions."""

import argparse
from pathlib import Path

import numpy as np

from stream_asa.dsp.arrays import Doubles
from stream_asa.errors import UserError
from tools.oscillators.controls import VARIANTS, Variant
from tools.oscillators.stimuli import (
    INTRUSIONS,
    RATE,
    double_vowel,
    intruded,
    levelled,
    lone_vowel,
)

_FLOOR_DB = -10


def gains_db(parts: Doubles, variant: Variant) -> Doubles:
    """(groups, parts): the gain in scale-invariant SDR over the mix."""
    mix = parts.sum(axis=0)
    signals = np.vstack([mix, variant.separate(mix, RATE)[:2] + 1e-12])
    cosines = signals @ parts.T / np.outer(*(np.linalg.norm(x, axis=1) for x in (signals, parts)))
    sdr_db = 10 * np.log10(cosines**2 / (1 - cosines**2) + 1e-9)
    return np.asarray(sdr_db[1:] - sdr_db[0]).clip(_FLOOR_DB)


def score(name: str, parts: Doubles, variant: Variant) -> float:
    """A lone sound's share in one group, speech's gain against an intrusion, or the paired gain."""
    if len(parts) == 1:
        energies = np.square(variant.separate(parts[0], RATE)).sum(axis=1)
        return float(energies[:2].max() / energies.sum())
    gains = gains_db(parts, variant)
    if name in INTRUSIONS:
        return float(gains[:, 0].max())
    return float(max(gains.trace(), gains[::-1].trace()) / 2)


def _sounds(scenes: Path) -> dict[str, list[Doubles]]:
    from tools.scoring import TALKER_SETS, read_scenes  # needs the `evaluate` extra

    rng = np.random.default_rng(0)
    sounds = {
        "double vowels": [double_vowel(rng) for _ in range(100)],
        "lone vowel": [lone_vowel(rng) for _ in range(30)],
    }
    for scene in read_scenes(scenes, RATE):
        parts = np.array(list(scene.parts.values()), float)
        if scene.set_name in TALKER_SETS:
            sounds.setdefault(scene.set_name, []).append(parts)
        elif scene.set_name == "clean":
            sounds.setdefault("lone talker", []).append(parts)
            for kind in INTRUSIONS:
                sounds.setdefault(kind, []).append(intruded(levelled(parts[0]), kind, rng))
    return sounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="with the sets clean, talkers_mf, talkers_same")
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    args = parser.parse_args()
    try:
        sounds = _sounds(args.scenes)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
    print(f"| | {' | '.join(sounds)} |\n|---|{'---|' * len(sounds)}")
    for title in filter(lambda title: args.only in title, VARIANTS):
        cells = []
        for name, trials in sounds.items():
            scores = [score(name, parts, VARIANTS[title]) for parts in trials]
            value = np.median(scores) if name == "double vowels" else np.mean(scores)
            cells.append(f"{value:.0%}" if name.startswith("lone") else f"{value:.1f}")
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
