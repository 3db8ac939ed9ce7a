"""Fit the numbers of the model of runs to the shipped detector, and write `fitted.json`.

The spaces come from the true parts. The other numbers are then searched for the
scores of the shipped sampler, starting from those in the file.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stream_asa.dsp.arrays import Doubles
from stream_asa.plugins.tracker.runs.hindsight import Replay, Survey
from stream_asa.plugins.tracker.runs.parameters import DIMENSIONS, FITTED_FILE, Model, fitted
from stream_asa.plugins.tracker.runs.sampler import Cast, Sampler
from tools.tracker.heard import Heard, hear_all

# By model: what each set's mean score counts for. `@` gives a lag in steps, or a whole file.
# `voices` comes first, since the next three use its space: who is who must carry over from
# `sources` to `talkers` and back.
AIMS: dict[str, dict[str, float]] = {
    "voices": {"turns": 2, "turns@14": 1, "lone": 1.5, "talkers_mf": 0.03, "talkers_same": 0.03},
    "talkers": {"turns": 2, "turns@14": 1, "lone": 1.5, "talkers_mf": 0.15, "talkers_same": 0.15},
    "counted": {
        "meeting": 1.5,
        "meeting@file": 1,
        "turns3": 1,
        "turns3@file": 0.5,
        "talkers_mf": 0.05,
        "talkers_same": 0.05,
    },
    "known": {"enrolled": 1},
    "tonal": {"tonal_pair": 1, "duet": 1, "four": 0.8, "solo": 3},
}
_ALL = (
    "evidence leeway own_variance shared_variance birth bond pause_bond pause_steps handover spill "
    "together apart rivalry crowded_bond flow_bond crowded_overlap crowd_steps uncrowd_steps "
    "least_flow range_db"
)
# `counted` and `known` are `talkers` with these numbers changed.
SEARCHED = {
    "talkers": _ALL,
    "counted": "leeway evidence own_variance shared_variance birth bond pause_bond handover "
    "crowded_overlap distinct",
    "known": "leeway enrolment likeness birth shared_variance own_variance evidence bond "
    "pause_bond",
    "voices": _ALL,
    "tonal": _ALL,
}
_DELICATE = ("likeness", "least_flow", "range_db")
_LONE_WORTH = (0.5, 0.9, 0.97), (0, 0.5, 1)  # most of it is in reaching 95%
_TRIES, _RANK_WEIGHTS = 12, (4, 3, 2, 1)
_STRETCH_STEPS, _SHRINKAGE = 24, 0.3


def _stretches(scenes: list[Heard]) -> Iterator[Doubles]:
    """For each true part: the mean embedding of each stretch that is its own."""
    for heard in scenes:
        energies = np.einsum("tss->ts", heard.with_slots)
        for part in range(heard.with_parts.shape[2]):
            own = heard.with_parts[..., part]
            is_own = (own > 0.7 * energies) & (own > 0.6 * heard.with_parts.sum(axis=2))
            weights = heard.weights * is_own * (energies > 0.01 * energies.sum(axis=1).mean())
            sums = np.einsum("ts,tsd->td", weights, heard.embeddings)[weights.any(axis=1)]
            totals = weights.sum(axis=1)[weights.any(axis=1)]
            if (count := len(sums) // _STRETCH_STEPS) >= 3:
                starts, end = _STRETCH_STEPS * np.arange(count), _STRETCH_STEPS * count
                totals = np.add.reduceat(totals[:end], starts)
                yield np.add.reduceat(sums[:end], starts) / totals[:, None]


def fit_space(scenes: list[Heard]) -> dict[str, Any]:
    """In it, half a second of one source has unit variance about that source's mean."""
    stretches = list(_stretches(scenes))
    errors = np.concatenate([means - means.mean(axis=0) for means in stretches])
    within = errors.T @ errors / (len(errors) - len(stretches))
    within += _SHRINKAGE * (np.trace(within) / DIMENSIONS * np.eye(DIMENSIONS) - within)
    variances, axes = np.linalg.eigh(within)
    centre = np.mean([means.mean(axis=0) for means in stretches], axis=0)
    whitening = axes / np.sqrt(variances) @ axes.T
    return {"centre": centre.round(4).tolist(), "whitening": whitening.round(3).tolist()}


def _survey(heard: Heard, cast: Cast) -> Survey:
    survey = Survey(cast)
    for step in zip(heard.embeddings, heard.weights, heard.band_power, strict=True):
        survey.step(*step)
    return survey


def play(heard: Heard, model: Model, lag: str = "", particles: int = 4, moves: int = 64) -> Doubles:
    """(steps, 2, seats)."""
    cast = Cast(model, 3 if heard.set_name == "turns3" else 2)
    if heard.enrolment:
        cast = Cast(model, 3, [_survey(heard.enrolment, cast).identity()])
    posterior: Sampler | Replay = Sampler(cast, particles, seed=0)
    if lag == "file":
        posterior = Replay(cast, _survey(heard, cast).elements, particles, moves, seed=0)
    shares, lag_steps = [], int(lag) if lag.isdigit() else 0
    for step in zip(heard.embeddings, heard.weights, heard.band_power, strict=True):
        posterior.step(*step, moves, lag_steps)
        shares.append(posterior.shares.copy())
    return np.array(shares, float)[np.minimum(np.arange(len(shares)) + lag_steps, len(shares) - 1)]


def score(heard: Heard, shares: Doubles) -> float:
    products = heard.products(shares)
    whole = heard.products(shares.sum(axis=2, keepdims=True))
    if heard.set_name in ("lone", "solo"):
        return float(np.interp(products.streams.max() / products.streams.sum(), *_LONE_WORTH))
    if heard.set_name == "enrolled":
        kept, leaked = products.shares()[0] / whole.shares()[0]
        return float(kept - leaked / 2)
    if heard.set_name == "four":
        return products.paired_db() - whole.paired_db()
    is_conversation = heard.set_name in ("turns", "turns3", "meeting", "conversation")
    return products.own_share() if is_conversation else products.paired_db()


def scores(scenes: list[Heard], model: Model, aims: dict[str, float]) -> dict[str, float]:
    found = defaultdict(list)
    for aim in aims:
        set_name, _, lag = aim.partition("@")
        for heard in scenes:
            if heard.set_name == set_name:
                found[aim].append(score(heard, play(heard, model, lag)))
    return {aim: round(float(np.mean(values)), 3) for aim, values in found.items()}


def search(scenes: list[Heard], name: str, rounds: int) -> None:
    """An evolution strategy on a log scale. It averages winners, since the scores are noisy."""
    model, keys, rng = fitted(name), SEARCHED[name].split(), np.random.default_rng(0)

    def model_at(logs: Doubles) -> Model:
        values = {key: float(f"{value:.3g}") for key, value in zip(keys, np.exp(logs), strict=True)}
        return replace(model, parameters=replace(model.parameters, **values))

    def worth(logs: Doubles) -> float:
        found = scores(scenes, model_at(logs), AIMS[name])
        return sum(AIMS[name][aim] * value for aim, value in found.items())

    centre = np.log([getattr(model.parameters, key) for key in keys])
    reach = np.array([0.3 if key in _DELICATE else 1 for key in keys])
    for spread in np.linspace(0.45, 0.25, rounds):
        steps = spread * reach * rng.standard_normal((_TRIES // 2, len(keys)))
        tried = sorted(centre + np.concatenate([steps, -steps]), key=worth, reverse=True)
        centre = np.average(tried[: len(_RANK_WEIGHTS)], axis=0, weights=_RANK_WEIGHTS)
        _store("parameters", name, {key: getattr(model_at(centre).parameters, key) for key in keys})
        print(name, scores(scenes, model_at(centre), AIMS[name]), flush=True)


def _store(section: str, name: str, values: dict[str, Any]) -> None:
    whole = json.loads(FITTED_FILE.read_text())
    whole[section][name] |= values
    sections = (
        f'"{key}": {json.dumps(value, indent=None if key == "spaces" else 1)}'
        for key, value in whole.items()
    )
    FITTED_FILE.write_text("{" + ",\n".join(sections) + "}\n")
    fitted.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenes", type=Path, help="from tools.tracker.material")
    add("cache", type=Path, help="for the detector's outputs; empty it when the detector changes")
    add("--models", nargs="+", choices=AIMS, default=list(AIMS))
    add("--rounds", type=int, default=8, help=f"of {_TRIES} tries each; 0 fits only the spaces")
    args = parser.parse_args()
    for name in args.models:
        sets = sorted({aim.partition("@")[0] for aim in AIMS[name]})
        model = "stems" if name in ("voices", "tonal") else "talkers"
        scenes = hear_all(args.scenes, args.cache, sets, model)
        if name in ("voices", "tonal"):
            _store("spaces", name, fit_space(scenes))
        print(name, scores(scenes, fitted(name), AIMS[name]), flush=True)
        search(scenes, name, args.rounds)


if __name__ == "__main__":
    main()
