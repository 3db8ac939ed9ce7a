"""The `talkers` preset. The other talkers are the first one's recording, played at other speeds."""

import json
import pickle

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve, resample_poly

from stream_asa import Separator, UserError
from stream_asa.engine.splitter import Splitter
from stream_asa.plugins.tracker import enrolled
from stream_asa.presets.loading import load
from tests.helpers import RATE, cli, level_db, noise, read, si_sdr_db
from tools.slot_watcher import watched_detector
from tools.tracker.scenes import Products, Scene
from tools.tracker.score import separate

TURN = 2 * RATE


@pytest.fixture(scope="module")
def voices(parts):
    first = parts["voice"]
    others = (resample_poly(np.roll(first, 3 * RATE), *ratio) for ratio in ((2, 3), (5, 4)))
    return first, *(np.resize(other, len(first)) for other in others)


def take_turns(voices, order, pause_s=0.3):
    """A track for each of them."""
    step = TURN + round(pause_s * RATE)
    tracks = np.zeros((max(order) + 1, len(order) * step), np.float32)
    for turn, who in enumerate(order):
        start = TURN * order[:turn].count(who) % (len(voices[who]) - TURN)
        tracks[who, turn * step :][:TURN] = voices[who][start:][:TURN]
    return tracks


def split(tracks, *settings, preset="talkers", as_file=False):
    mix = np.sum(tracks, axis=0)
    streams = separate(Scene("", RATE, mix, {}), preset, settings, as_file)
    assert level_db(streams.sum(axis=0) - mix) < -120
    return Products.of(streams, np.array(tracks), mix)


def test_people_who_take_turns_part_and_waiting_helps(voices):
    tracks = take_turns(voices, [0, 1] * 3)
    live, late, whole = (
        split(tracks),
        split(tracks, "tracker.lag_ms=500"),
        split(tracks, as_file=True),
    )
    assert 0.75 < live.own_share() < late.own_share()
    assert whole.shares().diagonal().min() > 0.93
    assert split(tracks, preset="sources").own_share() > 0.75


def test_three_people_each_get_a_stream_and_an_output(voices):
    whole = split(take_turns(voices, [0, 1, 2] * 2), "tracker.talkers=3", as_file=True)
    assert whole.own_share() > 0.8
    preset = load("talkers", ["tracker.talkers=3"])
    assert preset.streams() == ("talker1", "talker2", "talker3", "residual")
    assert sorted(preset.gains().argmax(axis=0)) == [0, 1, 2, 3]
    assert load("talkers", ["tracker.talkers=1"]).streams() == ("talker1", "residual")


def test_two_talkers_at_once_part(voices):
    low = np.resize(resample_poly(np.roll(voices[0], 3 * RATE), 3, 2), len(voices[0]))
    tracks = [low, np.pad(voices[1], (RATE, 0))[:-RATE]]
    assert split(tracks).paired_db() > 3.5
    assert split(tracks, "tracker.talkers=2", as_file=True).paired_db() > 3.5


@pytest.mark.parametrize(("which", "as_file"), [(0, False), (1, True)])
def test_one_talker_stays_on_the_first_output(voices, which, as_file):
    energies = split([np.tile(voices[which], 2)], as_file=as_file).streams
    assert energies[0] > 0.9 * energies.sum()
    assert energies[1] < 0.03 * energies.sum()


@pytest.mark.parametrize("setting", ["particles=1", "moves=32", "lag_ms=100", "talkers=2"])
def test_every_setting_has_an_effect(voices, setting):
    tracks = take_turns(voices, [0, 1])
    assert not np.array_equal(split(tracks, f"tracker.{setting}").streams, split(tracks).streams)


def test_the_delay_includes_the_lag_and_no_more_is_used(voices):
    audio = voices[0][: 2 * RATE]
    changed = np.r_[audio[:RATE], voices[1][:RATE]]
    one, other = (Separator("talkers", RATE, ["tracker.lag_ms=300"]) for _ in range(2))
    assert one.latency_samples == pytest.approx(0.3107 * RATE, abs=256)
    before, after = (
        np.stack(list(s.process(a).values())) for s, a in ((one, audio), (other, changed))
    )
    assert np.array_equal(before[:, :RATE], after[:, :RATE])


def test_who_is_who_lasts_through_a_long_pause_and_into_the_next_chain(voices):
    first, second = (Splitter(load("talkers").plugins(), RATE, seed=0) for _ in range(2))
    first.process(take_turns(voices, [0, 1] * 2).sum(axis=0))
    first.process(np.zeros(30 * RATE, np.float32))
    second.recall(pickle.loads(pickle.dumps(first.memories())))
    for splitter in (first, second):
        one, two, _ = splitter.process(voices[1][2 * TURN : 3 * TURN])
        assert level_db(two) > level_db(one) + 4


def test_a_file_gets_turns_and_pitches_and_stereo_keeps_them_together(voices, tmp_path):
    first, second = take_turns(voices, [0, 1] * 2, pause_s=0.6)
    stereo = np.stack([first + 0.6 * second, 0.6 * first + second], 1)
    soundfile.write(tmp_path / "a b.wav", stereo, RATE)
    cli("separate", tmp_path / "a b.wav", "-o", tmp_path, "--preset", "talkers")
    assert all(si_sdr_db(channel, first) > 10 for channel in read(tmp_path / "a b/talker1.wav").T)
    scene = json.loads((tmp_path / "a b/scene.json").read_text())
    pitches = {
        source["stream"]: np.median([e["hz"] for e in source["elements"] if e["hz"]])
        for source in scene["sources"]
    }
    assert pitches["talker2"] / pitches["talker1"] == pytest.approx(1.5, rel=0.15)
    assert sum(hypothesis["weight"] for hypothesis in scene["hypotheses"]) == pytest.approx(1)

    (rttm,) = (tmp_path / "a b").glob("*.rttm")
    right_s = wrong_s = 0
    for _, name, _, onset_s, length_s, _, _, stream, _, _ in map(
        str.split, rttm.read_text().splitlines()
    ):
        assert name == "a_b"
        is_right = stream == f"talker{int((float(onset_s) + float(length_s) / 2) // 2.6) % 2 + 1}"
        right_s, wrong_s = (
            right_s + is_right * float(length_s),
            wrong_s + (not is_right) * float(length_s),
        )
    assert right_s > 5 > 0.3 > wrong_s


@pytest.mark.parametrize("other", ["ambience", "transient", "tonal"])
def test_other_sound_before_any_speech_does_not_take_the_first_output(parts, other):
    lead, speech = parts[other], parts["voice"][: 4 * RATE]
    tracks = [np.pad(speech, (len(lead), 0)), np.pad(lead, (0, len(speech)))]
    first, second, _ = split(tracks).shares()[:, 0]
    assert first > max(0.7, 10 * second)


def test_an_enrolled_voice_is_kept_and_a_stranger_is_removed(voices, tmp_path, user_folder):
    with pytest.raises(UserError, match="stream-asa enrol me"):
        Separator("my-voice")
    soundfile.write(tmp_path / "me.wav", resample_poly(voices[0], 147, 160), 44_100)
    assert str(user_folder / "voices/me.flac") in cli("enroll", "me", tmp_path / "me.wav").stdout
    stranger, own = take_turns([voices[1] / 4, voices[0]], [0, 0, 1, 1, 1])
    kept, leaked = split([own, stranger], preset="my-voice").shares()[0]
    assert kept > 10 ** (-2 / 20)
    assert leaked < 10 ** (-12 / 20)
    assert load("my-voice").gains().any(axis=0).tolist() == [True, False, False, False]

    assert cli("enrol", "--list").stdout.startswith("me\n")
    assert cli("enrol", "--forget", "me").returncode == 0
    assert list((user_folder / "voices").iterdir()) == []


def test_enrolling_keeps_the_former_recording_and_refuses_no_speech_or_two_people(parts, voices):
    from stream_asa.plugins.tracker.enrolment import enrol

    enrol("Zoë", [parts["voice"]], RATE)
    stored = enrolled.path_of("zoë").read_bytes()
    two = take_turns(voices, [0, 1] * 2).sum(axis=0)
    for silent in (parts["ambience"], np.zeros(RATE, np.float32), parts["voice"][:RATE], two):
        with pytest.raises(UserError, match="nothing was stored"):
            enrol("Zoë", [silent], RATE)
    enrol("ZOË", [parts["voice"] / 2], RATE)
    assert enrolled.names() == ["Zoë"]
    assert enrolled.former_path_of("Zoë").read_bytes() == stored


@pytest.mark.parametrize(
    "known", ["[../me]", "[talker1]", "[a, A]", "[a, b, c, d, e, f]", "['a.b']", "[[a]]"]
)
def test_names_that_could_not_be_files_or_streams_are_refused(known):
    with pytest.raises(UserError, match="known"):
        load("talkers", [f"tracker.known={known}"])


def test_one_talker_in_a_room_stays_whole(voices):
    def kept_share(seed):
        tail = np.random.default_rng(seed).standard_normal(RATE // 2)
        tail *= np.geomspace(1, 1e-3, len(tail)) * (np.arange(len(tail)) >= RATE // 200)
        wet = fftconvolve(voices[0], tail / np.linalg.norm(tail))[: len(voices[0])]
        first, second, _ = split([(voices[0] + wet / 2).astype("f4")], f"seed={seed}").streams
        return first / (first + second)

    assert np.mean([kept_share(seed) for seed in range(10)]) > 0.94


def test_the_slots_rest_where_nobody_speaks(parts):
    def heard_share(audio):
        weights = []
        watched_detector(
            RATE, lambda frame: weights.append(frame.published["slots"].weights.any())
        ).process(audio)
        return np.mean(weights)

    speech = parts["voice"][RATE : 3 * RATE]
    assert heard_share(speech) > 0.6
    assert heard_share(np.r_[speech[: RATE // 4], noise(3 * RATE) * 1e-4].astype("f4")) < 0.3
