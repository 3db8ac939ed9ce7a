"""Stores a voice, and turns a stored one into what the sampler knows of it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import Framing
from stream_asa.engine.splitter import Splitter
from stream_asa.errors import UserError
from stream_asa.plugins.detector.plugin import Detector, DetectorSettings
from stream_asa.plugins.tracker import enrolled
from stream_asa.plugins.tracker.plugin import Tracker, TrackerSettings
from stream_asa.plugins.tracker.runs.hindsight import Survey, posterior_means
from stream_asa.plugins.tracker.runs.parameters import HOPS_PER_STEP, fitted
from stream_asa.plugins.tracker.runs.sampler import Cast, Identity

LEAST_SPEECH_S = 3.0
KEPT_S = 20
"""More would slow the start of every preset that knows the voice, and adds little."""
_PIECE_S = 2
_WARY_LEEWAY = 40.0  # to refuse one person is worse than to miss a second
_SECOND_VOICE = 0.35  # of the speech; one person's change of manner seldom takes so much


def _survey(audio: Floats, rate_hz: int) -> Survey:
    tracker = Tracker(TrackerSettings(plugin="tracker"))
    detector = Detector(DetectorSettings(plugin="detector", model="talkers"))
    (survey,) = Splitter([detector, tracker], rate_hz, seed=0).survey(tracker, [audio])
    assert isinstance(survey, Survey)
    return survey


def _speech_s(survey: Survey, rate_hz: int, samples: int) -> Floats:
    """In each piece of the audio."""
    elements, step_s = survey.elements, HOPS_PER_STEP * Framing.at(rate_hz).hop_samples / rate_hz
    lengths_s = (elements["last_step"] + 1 - elements["first_step"]) * step_s
    pieces = -(-samples // (_PIECE_S * rate_hz))
    places = np.minimum(elements["first_step"] * step_s // _PIECE_S, pieces - 1).astype(int)
    lengths_s = lengths_s / (2 - elements["is_solo"])
    model = fitted("talkers").with_hindsight()
    wary = replace(model, parameters=replace(model.parameters, leeway=_WARY_LEEWAY))
    seats = posterior_means(Cast(wary, 2), elements, 4, 64, seed=0).argmax(axis=1)
    by_seat = np.array([np.bincount(places, lengths_s * (seats == n), pieces) for n in (0, 1)])
    if by_seat.sum(axis=1).min() > _SECOND_VOICE * by_seat.sum():
        raise UserError(
            "heard two people, and nothing was stored. Give a recording of one person alone."
        )
    return np.asarray(by_seat.sum(axis=0), np.float32)


def enrol(name: str, recordings: Iterable[Floats], rate_hz: int) -> float:
    """Keeps the pieces with the most speech, and returns how many seconds of speech they hold."""
    path, pieces, speech_s = enrolled.path_of(name), [], []
    for audio in recordings:
        audio = np.trim_zeros(audio)
        if len(audio):
            pieces += np.split(audio, range(_PIECE_S * rate_hz, len(audio), _PIECE_S * rate_hz))
            speech_s += _speech_s(_survey(audio, rate_hz), rate_hz, len(audio)).tolist()
    best = sorted(np.argsort(speech_s)[-KEPT_S // _PIECE_S :])
    heard_s = float(sum(speech_s[place] for place in best))
    if heard_s < LEAST_SPEECH_S:
        raise UserError(
            f"heard {heard_s:.1f} s of speech, and nothing was stored. "
            f"Give at least {LEAST_SPEECH_S:g} s, and better 15 s, of one person talking."
        )
    kept = np.concatenate([pieces[place] for place in best])
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with open(partial, "wb") as file:
        soundfile.write(file, kept / max(abs(kept).max(), 1), rate_hz, "PCM_24", format="FLAC")
    if path.exists():
        path.replace(enrolled.former_path_of(name))
    partial.replace(path)
    return heard_s


def identity_of(name: str) -> Identity:
    path = enrolled.find(name)
    return _identity(path, path.stat().st_mtime_ns)


@lru_cache(16)
def _identity(path: Path, _modified: int) -> Identity:
    try:
        with open(path, "rb") as file, soundfile.SoundFile(file) as sound:
            audio = sound.read(3 * KEPT_S * sound.samplerate, "float32", always_2d=True)
            identity = _survey(audio.mean(axis=1), sound.samplerate).identity()
    except (OSError, soundfile.LibsndfileError):
        raise UserError(f"{path} cannot be read. Enrol '{path.stem}' again.") from None
    if identity.amount == 0:
        raise UserError(f"{path} holds no speech. Enrol '{path.stem}' again.")
    return identity
