"""The `talkers` preset. The second talker is the first one's recording, played slower."""

import json

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from stream_asa import Separator
from tests.helpers import RATE, cli, level_db, read, separate, si_sdr_db


@pytest.fixture(scope="module")
def voices(parts):
    high = parts["voice"]
    return high, resample_poly(np.roll(high, 3 * RATE), 3, 2)[: len(high)]


def paired_gain_db(one, other, *settings):
    separator = Separator("talkers", RATE, settings)
    streams = separator.process(np.pad(one + other, (0, separator.latency_samples)))
    outs = [streams[name][separator.latency_samples :] for name in ("talker1", "talker2")]
    gains = np.array(
        [[si_sdr_db(o, p) - si_sdr_db(one + other, p) for p in (one, other)] for o in outs]
    )
    return max(gains.trace(), gains[::-1].trace()) / 2


def test_two_talkers_at_once_part_and_the_tracker_earns_it(voices):
    high, low = voices[0], np.pad(voices[1], (RATE, 0))[:-RATE]
    assert paired_gain_db(high, low) > max(4, paired_gain_db(high, low, "tracker.moves=0") + 3)


@pytest.mark.parametrize("which", [0, 1])
def test_one_talker_stays_on_the_first_output(voices, which):
    speech = np.tile(voices[which], 3)
    energies = [stream @ stream for stream in separate(speech, preset="talkers").values()]
    assert energies[0] > 0.9 * sum(energies)
    assert energies[1] < 0.03 * sum(energies)


def test_talkers_who_have_spoken_at_once_are_remembered_through_long_pauses(voices):
    turn = 4 * RATE
    duet = voices[0] + np.pad(voices[1], (RATE, 0))[:-RATE]
    turns = [voices[who][start:][:turn] for who, start in ((1, 0), (0, 0), (0, turn), (1, turn))]

    def first_shares(pause_s):
        paused = [np.pad(each, (pause_s * RATE, 0)) for each in turns]
        streams = separate(np.concatenate([duet, *paused]), preset="talkers")
        first, second = (
            (streams[name][len(duet) :].reshape(4, -1) ** 2).sum(1)
            for name in ("talker1", "talker2")
        )
        return first / (first + second)

    shares = first_shares(10)
    assert shares == pytest.approx(first_shares(1), abs=0.15)
    assert shares[[1, 2]].min() > 0.9
    assert shares[[0, 3]].mean() < 0.35  # the voices are alike, and some words are swapped


def test_the_scene_has_each_talkers_pitch_and_stereo_keeps_them_together(voices, tmp_path):
    high, low = voices[0], np.pad(voices[1], (RATE, 0))[:-RATE]
    soundfile.write(tmp_path / "a.wav", np.stack([high + 0.6 * low, 0.6 * high + low], 1), RATE)
    cli("separate", tmp_path / "a.wav", "-o", tmp_path, "--preset", "talkers", "--plot")
    first = read(tmp_path / "a/talker1.wav")
    assert all(si_sdr_db(channel, high) > si_sdr_db(channel, low) + 8 for channel in first.T)
    scene = json.loads((tmp_path / "a/scene.json").read_text())
    pitches = {s["stream"]: np.median([e["hz"] for e in s["elements"]]) for s in scene["sources"]}
    assert pitches["talker1"] / pitches["talker2"] == pytest.approx(1.5, rel=0.15)
    assert [hypothesis["weight"] for hypothesis in scene["hypotheses"]] == [1]


@pytest.mark.parametrize("part", ["voice", "ambience"])
def test_a_file_with_one_talker_or_none_gets_its_stems_and_scene(parts, part, tmp_path):
    soundfile.write(tmp_path / "a.wav", parts[part], RATE)
    cli("separate", tmp_path / "a.wav", "-o", tmp_path, "--preset", "talkers")
    sources = json.loads((tmp_path / "a/scene.json").read_text())["sources"]
    assert [source["stream"] for source in sources] == ["talker1"] * (part == "voice")
    for source in sources:
        levels_db = [element["level_db"] for element in source["elements"]]
        assert np.median(levels_db) == pytest.approx(level_db(parts[part]), abs=10)


def test_another_presets_residual_is_not_replaced(parts, tmp_path):
    soundfile.write(tmp_path / "a.wav", parts["voice"][:RATE], RATE)
    for preset in ("talkers", "oscillators", "talkers"):
        cli("separate", tmp_path / "a.wav", "-o", tmp_path / "out", "--preset", preset)
    found = {folder.name: sorted(folder.glob("*.wav"))[0].stem for folder in tmp_path.glob("out/*")}
    assert found == {"a": "residual", "a-2": "group1"}


@pytest.mark.parametrize("other", ["ambience", "transient", "tonal"])
def test_other_sound_before_any_speech_does_not_take_the_first_output(parts, other):
    lead = np.tile(parts[other], 2)
    streams = separate(np.r_[lead, parts["voice"]], preset="talkers")
    first, second = (level_db(streams[name][len(lead) :]) for name in ("talker1", "talker2"))
    assert first > second + 13
