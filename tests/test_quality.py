"""What the shipped detector must do on real recordings that it was not trained on."""

import numpy as np
import pytest
from scipy import signal

from stream_asa import Separator
from tests.helpers import KINDS, RATE, level_db, noise, separate, si_sdr_db


def gains_db(parts, rate=RATE, scale=1.0):
    parts = {k: np.float32(scale) * signal.resample_poly(p, rate, RATE) for k, p in parts.items()}
    mix = sum(parts.values())
    streams = separate(mix, rate)
    assert all(len(stream) == len(mix) for stream in streams.values())
    return np.array([si_sdr_db(streams[k], p) - si_sdr_db(mix, p) for k, p in parts.items()])


def above(hz, audio):
    return signal.sosfilt(signal.butter(12, hz, "high", fs=RATE, output="sos"), audio)


def test_each_kind_comes_out_on_its_own_stream(parts):
    gains = gains_db(parts)
    assert gains.min() > 2, dict(zip(KINDS, gains, strict=True))
    assert gains.mean() > 4.5


@pytest.mark.parametrize("rate", [16_000, 44_100, 96_000])
def test_the_rate_hardly_changes_the_score(parts, rate):
    assert gains_db(parts, rate).mean() == pytest.approx(gains_db(parts).mean(), abs=1)


def test_the_level_hardly_changes_the_score(parts, mix):
    quiet, loud = (gains_db(parts, scale=10 ** ((db - level_db(mix)) / 20)) for db in (-45, -20))
    assert quiet == pytest.approx(loud, abs=0.3)


def test_clean_speech_passes_whole_and_full_band(parts):
    speech = above(90, parts["voice"]).astype(np.float32)  # the recording has a mains hum
    voice = separate(speech)["voice"]
    assert si_sdr_db(voice, speech) > 22
    assert level_db(above(8_000, voice)) == pytest.approx(level_db(above(8_000, speech)), abs=3)


def sibilant_starts(speech):
    """Where 50 ms begin that lie mostly between 3 and 9 kHz, as an s does and an f does not."""
    band = above(3_000, speech), above(9_000, speech)
    frames = [x[: len(x) // 480 * 480].reshape(-1, 480) for x in (speech, *band)]
    total, high, highest = (np.square(x).mean(axis=1) for x in frames)
    hissing = (high - highest > 0.5 * total) & (total > 1e-3 * total.mean())
    lasting = np.convolve(hissing, np.ones(5), "valid") == 5
    return 480 * (np.flatnonzero(np.diff(lasting.astype(int)) == 1) + 1)


@pytest.mark.parametrize("floor", [0, 3e-5], ids=["digital silence", "dither"])
def test_an_s_after_silence_stays_in_voice(parts, floor):
    starts = sibilant_starts(parts["voice"])
    assert len(starts) >= 3
    for start in starts:
        word = parts["voice"][start : start + RATE // 2].copy()
        word[:200] *= np.linspace(0, 1, 200)  # cut from a phrase, it would begin with a click
        audio = np.pad(word, (2 * RATE, 0))
        audio += floor * noise(len(audio))
        onset = slice(2 * RATE, 2 * RATE + RATE // 20)
        assert level_db(separate(audio)["voice"][onset]) > level_db(audio[onset]) - 3


def test_speech_that_fades_by_20_db_stays_in_voice(parts):
    fading = parts["voice"] * np.geomspace(1, 0.1, len(parts["voice"]), dtype=np.float32)
    assert level_db(separate(fading)["voice"][-RATE:]) > level_db(fading[-RATE:]) - 1


def test_looking_ahead_costs_two_hops_and_separates_better(parts, mix):
    separator = Separator("stems", RATE, ["detector.lookahead=true"])
    assert separator.latency_samples == 1_024
    late = {k: v[1_024:] for k, v in separator.process(np.pad(mix, (0, 1_024))).items()}
    assert level_db(sum(late.values()) - mix) < -120
    gains = [si_sdr_db(late[kind], part) - si_sdr_db(mix, part) for kind, part in parts.items()]
    assert np.mean(gains) > gains_db(parts).mean() + 0.1
