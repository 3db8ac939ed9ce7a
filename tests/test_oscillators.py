"""The network's dynamics, and the `oscillators` preset."""

import numba
import numpy as np
import pytest
import soundfile
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from stream_asa.engine.splitter import Splitter
from stream_asa.palette import colours
from stream_asa.plugins.elements import HARMONIC, OPEN
from stream_asa.plugins.oscillators import layers
from stream_asa.plugins.oscillators.layers import link_sheet, run_binder, run_sheet
from stream_asa.plugins.oscillators.layout import BINS, CHANNELS, MAPS
from stream_asa.presets.loading import load
from tests.helpers import RATE, cli, noise, si_sdr_db
from tools.oscillators import experiments
from tools.oscillators.experiments import lesser_gain_db, vowel
from tools.tracker import stimuli

PERIOD = layers.PERIOD_STEPS


@numba.njit
def sheet_history(sheet, cells, clear, coupling, steps):
    link_sheet(sheet, cells, clear, 0.3, coupling)
    history = np.empty((steps // 10, layers.UNITS), np.bool_)
    for row in range(len(history)):
        run_sheet(sheet, 10)
        history[row] = sheet.x > 0
    return history


def regions(count):
    labels = np.zeros((CHANNELS, BINS), int)
    for region in range(count):
        labels[6 + region : 14 + region, 2 + 9 * region : 8 + 9 * region] = region + 1
    return labels


def run(labels, seed=0, coupling=1.0, inhibition=1.0, clear=0, periods=12):
    sheet = np.zeros(1, layers.SHEET)[0]
    layers.set_up(sheet, np.random.default_rng(seed))
    sheet["inhibition"] = inhibition
    cells, clear = (labels > 0).astype("f4"), np.full(CHANNELS, clear, "u1")
    return sheet_history(sheet, cells, clear, coupling, periods * PERIOD)


def is_segmented(history, labels):
    """Over the last two periods each region fires whole, and never while another is whole."""
    late = history[-2 * PERIOD // 10 :]
    active = np.array([late[:, labels.ravel() == n].mean(1) for n in range(1, labels.max() + 1)])
    return (active == 1).any(axis=1).all() and ((active > 0.5).sum(axis=0) > 1).mean() < 0.01


def test_without_input_it_rests():
    assert not run(regions(0), periods=20).any()


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_a_region_fires_as_one_and_apart_from_the_others(count):
    labels = regions(count)
    for seed in range(4):
        history = run(labels, seed)
        assert is_segmented(history, labels)
        assert not history[:, labels.ravel() == 0].any()


@pytest.mark.parametrize("fault", [{"inhibition": 0.0}, {"coupling": 0.0}])
def test_without_the_inhibitor_or_the_links_it_fails(fault):
    assert not any(is_segmented(run(regions(4), seed, **fault), regions(4)) for seed in range(4))


def test_long_links_bind_a_low_ridge_to_the_same_bins_above():
    labels = np.zeros((CHANNELS, BINS), int)
    labels[:2, 10:13] = labels[12:20, 10:13] = 1
    labels[6:10, 30:34] = 2
    assert all(is_segmented(run(labels, seed, clear=1), labels) for seed in range(4))
    assert not any(is_segmented(run(labels, seed, clear=0), labels) for seed in range(4))


def rk4_binder(y, links, steps, h=0.05):
    """The equations as they are published, in double precision, with no noise but its mean."""
    count = len(y)

    def slope(state):
        x, y, z = state[:count], state[count:-1], state[-1]
        drive = 0.2 - 0.02 + 8 * (links @ (x > -0.5) > 0) - (z > 0.4)
        dy = 0.02 * (10 * (1 + np.tanh(x / 0.1)) - y)
        return np.r_[3 * x - x**3 + 2 - y + drive, dy, 3 * ((x > -0.5).any() - z)]

    state, history = np.r_[np.full(count, -1.8), y, 0], []
    for _ in range(round(steps * 0.2 / h)):
        k1 = slope(state)
        k2 = slope(state + h / 2 * k1)
        k3 = slope(state + h / 2 * k2)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + h * k3))
        history.append(state[:count] > 0)
    return np.array(history[3::4])


@numba.njit
def binder_history(binder, steps):
    history = np.empty((steps, 4), np.bool_)
    for step in range(steps):
        run_binder(binder, 1)
        history[step] = binder.x[:4] > 0
    return history


def test_the_fast_step_agrees_with_rk4():
    """In layer 2. Layer 1 takes the same `step_unit`."""
    binder = np.zeros(1, layers.BINDER)[0]
    layers.set_up(binder, np.random.default_rng(0))
    binder["y"][:4], binder["stimulus"][:4] = (0.5, 2, 3, 4), layers.STIMULUS
    binder["links"][:4], binder["excitation"] = (0b10, 0b01, 0b1000, 0b0100), layers.EXCITATION
    links = np.eye(4)[[1, 0, 3, 2]]
    exact, fast = rk4_binder(binder["y"][:4], links, 3 * PERIOD), binder_history(binder, 3 * PERIOD)
    for unit in range(4):
        times = [np.flatnonzero(np.diff(history[:, unit])) for history in (fast, exact)]
        assert len(times[1]) >= 5
        assert times[0] == pytest.approx(times[1], abs=0.02 * PERIOD)


@pytest.mark.parametrize("experiment", [experiments.double_vowel, experiments.vowel_with_intrusion])
def test_it_parts_a_vowel_from_another_sound(experiment):
    assert [str(check) for check in experiment([]) if not check.holds] == []


@pytest.mark.parametrize("pair", [("e", 205, "a", 112), ("u", 128, "ae", 236), ("a", 184, "i", 98)])
def test_other_vowels_part_too_but_only_through_the_coupling(pair):
    vowels = vowel(*pair[:2]), vowel(*pair[2:])
    assert lesser_gain_db(vowels, []) > 5
    assert lesser_gain_db(vowels, ["oscillators.coupling=0"]) < 1


def test_it_recovers_from_both_ends_of_the_coupling():
    (plugin,) = load("oscillators").plugins()
    splitter, parts = Splitter([plugin], stimuli.RATE, 0), (vowel("i", 220), vowel("a", 120))
    for coupling in (0, 1.5, 0, 1):
        plugin.settings = plugin.settings.changed("coupling", coupling)
        groups = splitter.process(np.pad(sum(parts), (0, splitter.latency_samples)))[:2]
    late = groups[:, splitter.latency_samples :]
    assert all(max(si_sdr_db(group, part) for group in late) > 5 for part in parts)


def test_the_pitch_free_rule_parts_vowels_whose_formants_differ():
    assert lesser_gain_db([vowel("i", 220), vowel("a", 120)], ["oscillators.rule=pitch_free"]) > 3


def test_against_a_steady_tone_the_signals_choice_of_map_beats_either_alone():
    parts = [vowel("a", 120), stimuli.tone(2000, 70, 0.5)]
    cam, csm, auto = (lesser_gain_db(parts, [f"oscillators.map={name}"]) for name in MAPS)
    assert auto > max(cam, csm) + 3


def test_before_a_tracker_it_proposes_each_voice_and_makes_no_streams():
    chain, seen = load("sources").plugins(), []
    splitter = Splitter(chain, stimuli.RATE, seed=0)
    splitter.watch(lambda frame: seen.append(frame.published["group_proposals"].copy()))
    splitter.process((vowel("i", 220) + vowel("a", 120))[:6_000].astype(np.float32))
    sounding = seen[-1][seen[-1]["offset"] == OPEN]
    assert chain[1].streams == ()
    assert set(sounding["kind"]) == {HARMONIC}
    assert all((abs(sounding["hz"] / hz - 1) < 0.02).any() for hz in (120, 220))


def test_noise_is_seldom_proposed_as_a_voice():
    splitter, onsets = Splitter(load("sources").plugins(), RATE, seed=0), set()
    splitter.watch(lambda frame: onsets.update(frame.published["group_proposals"]["onset"]))
    splitter.process(noise(2 * RATE))
    assert len(onsets) < 50  # of 375 chances; without the hold, over 100


def test_the_tracker_takes_up_the_proposals():
    sound = (vowel("i", 220) + vowel("a", 120)).astype(np.float32)
    no_network = "chain=[{plugin: detector, proposals: true}, {plugin: tracker}]"
    coupled, uncoupled, without = (
        Splitter(load("sources", settings).plugins(), stimuli.RATE, seed=0).process(sound)
        for settings in ([], ["oscillators.coupling=0"], [no_network])
    )
    assert np.array_equal(uncoupled, without)
    assert not np.allclose(coupled, without, atol=1e-5)


def test_the_plot_shows_the_networks_groups_only_when_it_has_some(tmp_path):
    soundfile.write(tmp_path / "a.wav", 9 * (vowel("i", 220) + vowel("a", 120)), stimuli.RATE)

    def share_in_colour(coupling):
        options = "--preset", "oscillators", "--plot", "--set", f"oscillators.coupling={coupling}"
        cli("separate", tmp_path / "a.wav", "-o", tmp_path, *options)
        picture = imread(tmp_path / "a/gammatonegram.png")[..., :3]
        assert (picture[-280:-60].max(axis=2) > 0.5).mean() > 0.03  # the map and the layers
        panel = picture[470:640]
        return [(abs(panel - to_rgb(tint)).max(axis=2) < 0.02).mean() for tint in colours(3)[:2]]

    assert min(share_in_colour(1)) > 0.1
    assert max(share_in_colour(0)) < 0.001
