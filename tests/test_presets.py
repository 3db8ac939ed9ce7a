import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_asa import UserError
from stream_asa.presets.loading import load
from tests.helpers import KINDS, PRESETS, cli

SAMPLE = """\
extends: stems
seed: 10
audio: {input: Mikrofón, buffer_ms: 16}
routes:
  voice: {to: [1, 2], gain_db: -0.5, mute: false}
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="my.yaml"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def routed(preset):
    return {stream: route.to for stream, route in preset.routes.items()}


def test_mappings_merge_and_lists_replace(saved):
    saved(SAMPLE, "base.yaml")
    preset = load(saved("extends: base.yaml\naudio:\nroutes:\n  voice: {to: 7}\n  tonal:\n"))
    assert routed(preset) == {"voice": [7], "tonal": [2], "transient": [3], "ambience": [4]}
    assert (preset.routes["voice"].gain_db, preset.audio.input) == (-0.5, "Mikrofón")


def test_without_routes_streams_go_out_in_order_and_with_them_only_as_told(saved):
    bare = load(saved("version: 1"), ["routes.tonal.gain_db=-6"])
    assert routed(bare) == {kind: [n] for n, kind in enumerate(KINDS, 1)}
    assert routed(load(saved("routes: {tonal: {to: 5}}"))) == {"tonal": [5]}


@pytest.mark.parametrize(
    "variant",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("10", "010").replace("16", "1.6e1").replace("-0.5", "-.5"),
        SAMPLE.replace("false", "No").replace("16", '"16"').replace("[1, 2]", "['2', 1]"),
        SAMPLE.replace("gain_db: -0.5", "<<: {gain_db: -0.5}"),
    ],
)
def test_other_ways_to_save_a_preset_resolve_alike(saved, variant):
    assert load(saved(variant)) == load(saved(SAMPLE))


@pytest.mark.parametrize("name", ["no", "1:30", "010", "USB: Audio (hw:1,0) #2"])
def test_a_device_name_stays_text(name):
    assert load("stems", [f"audio.input={name}"]).audio.input == name


BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("audio:\n  bufer_ms: 1", r"my.yaml:2:3: audio.bufer_ms: .*Did you mean 'buffer_ms'"),
        ("buffer_ms: 0", r"Did you mean 'audio.buffer_ms'"),
        ("routes:\n  vioce: {to: 1}", r"my.yaml:2:3: .*Did you mean 'voice'"),
        ("routes: {voice: {to: 0}}", r"routes.voice.to.*greater than or equal to 1"),
        ("routes: {voice: {gain_db: .nan}}", r"gain_db: found '.nan'"),
        ("routes: {voice: 3}", r"holds keys: to, gain_db"),
        ("chain: [{plugin: detecter}]", r"Did you mean 'detector'"),
        ("chain: [{plugin: detector, size: 3}]", r"my.yaml:1:28: chain.1.size: unknown key"),
        ("chain: [{plugin: tracker}]", r"'tracker' needs band_shares"),
        ("chain: [{plugin: detector}, {plugin: tracker}, {plugin: tracker}]", r"but gets source1"),
        ("chain: []", r"no plugin in the chain makes streams"),
        ("seed: 1\nseed: 2", r"my.yaml:2:1: 'seed' is given twice"),
        ("version: 2", r"reads version 1"),
        ("extends: my.yaml", r"in a circle"),
        ("extends: stem", r"my.yaml:1:1: extends: .*Did you mean 'stems'"),
        ("audio:\n\tinput: x", r"my.yaml:2:1: not valid YAML"),
        (r'extends: "..\base\verse.yaml"', "single quotes"),
        (r'midi: {programs: {1: "~\ud800"}}', "control character"),
        ("midi: {programs: {1: stems, 01: voice}}", "given twice"),
        ("", r"found nothing"),
        (SAMPLE.encode("cp1252"), r"UTF-8"),
        pytest.param("[" * 5_000, r"nested deeper", id="deep"),
        pytest.param("#" * 70_000, r"too large", id="large"),
        pytest.param(BOMB, r"aliases", id="aliases"),
    ],
)
def test_a_fault_is_named_and_placed(saved, text, message):
    with pytest.raises(UserError, match=message):
        load(saved(text))


@pytest.mark.parametrize(
    "line", ["seed", "seed=x", "sed=1", "seed.a=1", "detector.a=1", "a=[", "="]
)
def test_a_bad_set_is_quoted(line):
    with pytest.raises(UserError, match=re.escape(f"--set {line}")):
        load("stems", ["seed=1", line])


KEYS = ["version", "extends", "seed", "audio", "chain", "routes", "mixer", "plugin", "voice", "to"]
KEYS += ["midi", "controls", "programs", "cc", "target", "range", "split", "model", "weights"]
VALUES = ["detector", "stems", "1", "-1", "1e999", "true", "onnx_model", "mixer.dry"]
WORDS = st.sampled_from([*KEYS, "gain_db", "input", "buffer_ms", "dry", "<<", *VALUES])
TREES = st.recursive(
    st.none() | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)
SETS = st.tuples(st.lists(WORDS, min_size=1, max_size=3), TREES).map(
    lambda pair: f"{'.'.join(pair[0])}={yaml.safe_dump([pair[1]], default_flow_style=True)[1:-2]}"
)


@settings(max_examples=400)
@given(tree=st.dictionaries(WORDS, TREES, max_size=2), sets=st.lists(SETS, max_size=2))
def test_any_preset_is_usable_or_refused_clearly(tmp_path_factory, tree, sets):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump(tree))
    with suppress(UserError):
        assert load(path, sets).gains().shape[1] == 4


@pytest.mark.parametrize("preset", PRESETS)
def test_check_prints_a_preset_that_checks_the_same(saved, preset):
    printed = cli("check", preset, "--set", "seed=3").stdout
    assert "seed: 3" in printed
    assert cli("check", saved(printed)).stdout == printed


def test_check_fails_on_stderr_alone():
    done = cli("check", "stem")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Did you mean 'stems'" in done.stderr


def test_presets_lists_the_shipped_ones():
    assert [line.split()[0] for line in cli("presets").stdout.splitlines()] == PRESETS
