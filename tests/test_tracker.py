"""The `sources` preset, as users meet it."""

import json
import pickle

import numpy as np
import pytest
import soundfile
from scipy.optimize import linear_sum_assignment

from stream_asa import Separator
from stream_asa.engine.splitter import Splitter
from stream_asa.illusions.listener import Listener
from stream_asa.illusions.masking import interrupted_tone, rising_noise
from stream_asa.illusions.sounds import RATE as SOUND_RATE
from stream_asa.illusions.sounds import tone_sequence
from stream_asa.illusions.trials import Variation, source_of
from stream_asa.presets.loading import load
from tests.helpers import RATE, cli, level_db, noise, read, separate, si_sdr_db, sine
from tools.tracker import harmonics, masking, sequences

SOURCES = [f"source{n}" for n in range(1, 6)]


def sounding(wave, *spans_s, seconds=7):
    gate = np.zeros(seconds * RATE, np.float32)
    for start_s, end_s in spans_s:
        gate[round(start_s * RATE) : round(end_s * RATE)] = 1
    gate = np.convolve(gate, np.hanning(481) / 240, "same").astype(np.float32)
    return gate * wave(len(gate))


@pytest.fixture(scope="module")
def trio():
    """A steady tone, a reedy one that pauses for 2 s, and beeps that enter in that pause."""
    return [
        sounding(lambda n: 0.03 * sine(310, n), (0.2, 7)),
        sounding(
            lambda n: sum(0.02 / k * sine(k * 1130, n) for k in (1, 2, 3)), (0.8, 2.2), (4.2, 7)
        ),
        sounding(lambda n: 0.03 * sine(640, n), *((t, t + 0.25) for t in np.arange(3, 6.7, 0.4))),
    ]


def share_in(stream, part, span=slice(None)):
    return stream[span] @ part[span] / (part[span] @ part[span])


@pytest.mark.parametrize("gain", [0.1, 3])
def test_sources_keep_their_outputs_and_a_newcomer_takes_a_free_one(trio, gain):
    parts = [np.float32(gain) * part for part in trio]
    streams = separate(sum(parts), preset="sources")
    for name, part in zip(SOURCES, parts, strict=False):
        for span in (slice(0, 4 * RATE), slice(4 * RATE, None)):
            assert share_in(streams[name], part, span) > 0.8, name
        assert si_sdr_db(streams[name], part) > 9, name


def test_a_quiet_source_keeps_its_output_under_a_loud_one():
    room = np.float32(0.004) * noise(10 * RATE)
    streams = separate(
        room + sounding(lambda n: 0.3 * sine(500, n), (1, 10), seconds=10), preset="sources"
    )
    early, late = slice(RATE // 2, RATE), slice(8 * RATE, 9 * RATE)
    home = max(SOURCES, key=lambda name: share_in(streams[name], room, early))
    assert share_in(np.diff(streams[home], 4), np.diff(room, 4), late) > 0.8


def test_the_output_of_a_source_that_has_ended_stays_empty():
    held = sounding(lambda n: 0.3 * sine(500, n), (0, 7))
    beep = sounding(lambda n: 0.3 * sine(5_000, n), (0.4, 0.7))
    quiet = sounding(lambda n: 0.05 * sine(2_000, n), (1.2, 7))
    streams = separate(held + beep + quiet, preset="sources")
    late = slice(5 * RATE, 6 * RATE)
    assert share_in(streams["source2"], beep) > 0.5
    assert level_db(streams["source2"][late]) < level_db(held[late]) - 40
    assert si_sdr_db(streams["source3"][late], quiet[late]) > 15


def test_one_talker_stays_on_one_output(parts):
    streams = separate(parts["voice"], preset="sources")
    energies = {name: stream @ stream for name, stream in streams.items()}
    assert max(energies[name] for name in SOURCES) > 0.9 * sum(energies.values())


def test_each_part_of_a_real_scene_gets_a_stream(parts, mix):
    streams = separate(mix, preset="sources")
    gains_db = np.array(
        [
            [si_sdr_db(streams[s] + 1e-9, p) - si_sdr_db(mix, p) for s in SOURCES]
            for p in parts.values()
        ]
    )
    assert len(set(gains_db.argmax(axis=1))) == 4
    assert gains_db.max(axis=1).mean() > 3


def test_the_seed_decides_the_result(trio):
    audio = sum(trio)[: 3 * RATE // 2]
    first, again, other = (
        np.stack(list(Separator("sources", settings=[f"seed={seed}"]).process(audio).values()))
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "setting", ["tracker.moves=0", "tracker.particles=1", "detector.proposals=false"]
)
def test_each_part_can_be_switched_off(trio, setting):
    audio = sum(trio)[: 2 * RATE]
    full, reduced = (Separator("sources", settings=s).process(audio) for s in ([], [setting]))
    assert level_db(sum(reduced.values())[512:] - audio[:-512]) < -120
    assert not np.array_equal(full["source1"], reduced["source1"])


def test_bad_samples_and_silence_leave_the_tracker_working(trio):
    separator = Separator("sources")
    for block in (
        1000 * noise(RATE // 2),
        np.full(RATE // 2, np.nan),
        np.zeros(30 * RATE),
        sum(trio),
    ):
        streams = separator.process(block)
        assert all(np.isfinite(stream).all() for stream in streams.values())
    assert max(si_sdr_db(streams[s][512:] + 1e-9, trio[2][:-512]) for s in SOURCES) > 9


@pytest.mark.parametrize("experiment", [sequences.bouncing, sequences.build_up, masking.completion])
def test_it_hears_what_listeners_do(experiment):
    assert [str(check) for check in experiment(Listener(seeds=6)) if not check.holds] == []


@pytest.mark.xfail(
    reason="the sampler often settles on noise for the complex", raises=AssertionError
)
def test_a_mistuned_partial_is_heard_apart():
    assert all(check.holds for check in harmonics.mistuning(Listener(seeds=6)))


def test_a_tone_goes_on_behind_noise_and_a_sudden_rise_is_a_second_noise():
    trials = interrupted_tone(Variation(), 50), rising_noise(Variation(), 0.001)
    assert min(Listener(seeds=10).expect(*trial) for trial in trials) >= 0.8


@pytest.mark.xfail(reason="the model does not hear these as listeners do", raises=AssertionError)
@pytest.mark.parametrize(
    "experiment",
    [
        sequences.capture,
        sequences.competition,
        harmonics.frequency_modulation,
        masking.comodulation,
    ],
)
def test_it_hears_the_harder_cases_as_listeners_do(experiment):
    assert all(check.holds for check in experiment(Listener(seeds=1)))


@pytest.mark.parametrize(("semitones", "spacing_s"), [(2, 0.1), (6, 0.15), (12, 0.1)])
def test_the_audio_is_split_as_the_posterior_is(semitones, spacing_s):
    a_hz, b_hz = 1000, 1000 * 2 ** (semitones / 12)
    a, b = (
        tone_sequence(notes * 8, 70, 0.05, spacing_s).astype(np.float32)
        for notes in ([a_hz, None, a_hz, None], [None, b_hz, None, None])
    )
    mix, last_s = tone_sequence([a_hz, b_hz, a_hz, None] * 8, 70, 0.05, spacing_s), 29 * spacing_s
    chance = sum(
        each.weight
        for each in Listener().posterior(mix, seed=0)
        if source_of(each.sources, b_hz, last_s + 0.025)
        != source_of(each.sources, a_hz, last_s + spacing_s + 0.025)
    )
    streams, late = separate(mix.astype("f4"), SOUND_RATE, "sources"), slice(len(mix) // 2, len(b))
    homes = {max(SOURCES, key=lambda name: share_in(streams[name], part, late)) for part in (a, b)}
    assert len(homes) == 1 + round(chance) == 1 + (semitones == 12)


def alarm(samples):
    """Beeps of a square wave."""
    beeping = np.arange(samples) % (RATE // 4) < RATE // 7
    return sum(0.05 / k * sine(k * 880, samples) for k in (1, 3, 5, 7)) * beeping


def test_a_talker_comes_back_after_a_long_pause_and_one_alarm_is_one_stream(parts):
    speech, ringing = parts["voice"], alarm(3 * RATE).astype(np.float32)
    pause, rest = np.zeros(7 * RATE, np.float32), np.zeros(RATE, np.float32)
    audio = np.r_[speech[: 4 * RATE], pause, ringing, rest, speech[4 * RATE :]]
    streams = separate(audio, preset="sources")
    home = max(SOURCES, key=lambda name: share_in(streams[name], audio, slice(0, 4 * RATE)))
    rings, again = slice(11 * RATE, 14 * RATE), slice(15 * RATE, None)
    assert share_in(streams[home], audio, again) > 0.85
    assert max(share_in(streams[name], audio, rings) for name in SOURCES if name != home) > 0.85


def test_sources_keep_their_outputs_in_the_next_chain(parts):
    first, second = (Splitter(load("sources").plugins(), RATE, seed=0) for _ in range(2))
    first.process(np.r_[alarm(RATE), np.zeros(RATE), parts["voice"][: 3 * RATE]].astype("f4"))
    second.recall(pickle.loads(pickle.dumps(first.memories())))
    levels_db = list(map(level_db, second.process(parts["voice"][3 * RATE : 5 * RATE])))
    assert levels_db[0] < max(levels_db[1:5]) - 20


def test_an_ambiguous_sequence_keeps_both_readings():
    chances = []
    for semitones in np.arange(6.5, 7.6, 0.1):
        b_hz = 1000 * 2 ** (semitones / 12)
        audio = tone_sequence([1000, b_hz, 1000, None] * 6, 70, 0.05, 0.1)
        chances.append(
            sum(
                each.weight
                for each in Listener().posterior(audio, seed=0)
                if source_of(each.sources, b_hz, 2.125) != source_of(each.sources, 1000, 2.225)
            )
        )
    assert any(0.1 < chance < 0.9 for chance in chances), chances


def test_separate_writes_the_scene_and_keeps_channels_together(trio, tmp_path):
    tone, reed, _ = trio
    spans_s = ((t, t + 0.25) for t in np.arange(3, 6.7, 0.4))
    beeps = sounding(lambda n: 0.03 * sine(770, n), *spans_s)
    stereo = np.stack([tone + reed, -0.5 * tone + beeps], axis=1)
    soundfile.write(tmp_path / "a.wav", stereo, RATE, "FLOAT")
    done = cli("separate", tmp_path / "a.wav", "-o", tmp_path, "--preset", "sources", "--plot")
    assert (done.returncode, done.stderr) == (0, "")
    stems = {name: read(tmp_path / f"a/{name}.wav") for name in [*SOURCES, "residual"]}
    assert level_db(sum(stems.values()) - stereo) < -120
    assert [share_in(stems["source1"][:, c], tone) for c in (0, 1)] == pytest.approx(
        [1, -0.5], 0.15
    )
    assert share_in(stems["source3"][:, 1], beeps) > 0.8

    scene = json.loads((tmp_path / "a/scene.json").read_text())
    found = {(s["stream"], s["kind"]): s["elements"] for s in scene["sources"]}
    (steady,) = found["source1", "tone"]
    assert steady == pytest.approx(
        {"onset_s": 0.2, "offset_s": 7, "hz": 310, "level_db": level_db(0.0225 * sine(310, RATE))},
        rel=0.08,
        abs=0.03,
    )
    onsets_s = sorted(e["onset_s"] for key in found if key[0] == "source3" for e in found[key])
    misses_s = abs(np.subtract.outer(np.arange(3, 6.7, 0.4), onsets_s)).min(axis=1)
    assert np.sort(misses_s)[-3] < 0.02  # a first onset is late
    assert [e["hz"] for e in found["source2", "harmonic"] if e["hz"]] == pytest.approx(
        [1130] * 2, rel=0.02
    )
    assert sum(hypothesis["weight"] for hypothesis in scene["hypotheses"]) == pytest.approx(1)

    labels = [line.split("\t") for line in (tmp_path / "a/labels.txt").read_text().splitlines()]
    assert len(labels) == sum(map(len, found.values()))
    assert (float(labels[0][1]), labels[0][2][:15]) == (steady["offset_s"], "source1 tonal 3")


@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros(9_000), noise(5), noise(600)])
def test_next_to_nothing_still_gets_a_scene(tmp_path, audio):
    soundfile.write(tmp_path / "a.wav", audio, RATE, "FLOAT")
    assert (
        cli("separate", tmp_path / "a.wav", "-o", tmp_path, "--preset", "sources").returncode == 0
    )
    scene = json.loads((tmp_path / "a/scene.json").read_text())
    assert sum(hypothesis["weight"] for hypothesis in scene["hypotheses"]) == pytest.approx(1)


def test_labels_say_what_each_stream_carries(parts):
    splitter, shown = Splitter(load("sources").plugins(), RATE, seed=0), []
    splitter.watch(lambda frame: shown.append(frame.published["occupants"]))
    streams = splitter.process(sum(parts.values()))[:, splitter.latency_samples :]
    shares = [[share_in(s, part[: len(s)]) for s in streams[:5]] for part in parts.values()]
    homes = linear_sum_assignment(shares, maximize=True)[1]
    for (family, part), name in zip(parts.items(), np.array(SOURCES)[homes], strict=True):
        levels = np.square(part[: 256 * len(shown)]).reshape(-1, 256).mean(axis=1)
        loud = [shown[hop].get(name) for hop in np.flatnonzero(levels > levels.mean())]
        loud = [occupant for occupant in loud if occupant]
        assert {occupant.family for occupant in loud} == {family}
        assert np.mean([occupant.confidence for occupant in loud]) > 0.85
        low_hz, high_hz = {"voice": (80, 320), "tonal": (1_500, 1_700)}.get(family, (0, 0))
        assert np.mean([low_hz <= (occupant.hz or 0) <= high_hz for occupant in loud]) > 0.85


def test_the_rendering_gets_fewer_moves_where_it_cannot_fit(monkeypatch):
    from stream_asa.plugins.tracker.renderer import Renderer

    given, hear = [], Renderer.hear
    monkeypatch.setattr(Renderer, "hear", lambda *args: (given.append(args[-1]), hear(*args))[-1])
    rng, time_s = np.random.default_rng(0), np.arange(RATE // 8) / RATE
    clusters = [
        np.sin(2 * np.pi * 100 * 2 ** rng.uniform(0, 6, (12, 1)) * time_s) for _ in range(48)
    ]
    for audio, moves in (
        (np.hstack(clusters).sum(axis=0), 8),
        (np.sin(np.arange(6 * RATE) / 9), 64),
    ):
        Separator("sources").process(0.02 * audio)
        assert given[-1] == moves
