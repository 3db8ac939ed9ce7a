"""What becomes of the live settings on a reload, a switch and a save."""

import json

import jsonschema
import pytest
import yaml

from stream_asa import UserError
from stream_asa.control.show import Setup
from stream_asa.control.watcher import Watcher
from stream_asa.presets import saving
from stream_asa.presets.loading import load
from stream_asa.presets.sources import shipped
from tests.helpers import DATA, cli


def setup(name, *settings):
    return Setup.of(name, load(name, settings))


def muted(show):
    return [stream for stream in show.targets.streams if show.route(stream).mute]


def test_a_reload_changes_what_was_edited_and_keeps_the_rest_live():
    show = setup("sources").changed("routes.source1.gain_db", -3).changed("tracker.moves", 7)
    show = show.changed("routes.source2.gain_db", -3).changed("routes.source3.mute", True)
    after = show.reloaded(load("sources", ["routes.source2.gain_db=-9"]))
    values = [after.value(f"routes.source{n}.gain_db") for n in (1, 2)]
    assert (values, after.value("tracker.moves"), muted(after)) == ([-3, -9], 7, ["source3"])
    assert after.key == setup("sources").key


def test_a_mute_outlasts_a_switch_but_a_presets_own_does_not():
    show = setup("stems", "routes.tonal.mute=true", "audio.input=Scarlett", "midi.port=Pad")
    after = show.changed("routes.voice.mute", True).switched("voice", load("voice"))
    assert muted(after) == ["voice"]
    assert (after.preset.audio.input, after.preset.midi.port) == ("Scarlett", "Pad")
    assert muted(after.switched("stems", load("stems"))) == ["voice"]
    assert not muted(after.changed("routes.voice.mute", False).switched("stems", load("stems")))


def test_a_muted_sound_is_not_opened_under_another_name():
    show = setup("stems").changed("routes.voice.mute", True)
    for after in (
        show.switched("talkers", load("talkers")),
        show.reloaded(load("talkers")),
        show.changed("detector.model", "talkers"),
    ):
        assert not after.preset.gains().any()
    assert setup("stems").switched("talkers", load("talkers")).preset.gains().any()


def test_a_mute_during_a_warm_up_or_on_the_command_line_counts_too():
    show = setup("stems")
    coming = show.switched("talkers", load("talkers"))
    assert not coming.heeding(show.changed("routes.voice.mute", True)).preset.gains().any()
    lines = ["routes.tonal.mute=true", "routes.voice.gain_db=-3"]
    assert muted(setup("stems", *lines).holding(lines).switched("voice", load("voice"))) == [
        "tonal"
    ]


def test_a_mute_does_not_spread_on_the_way_there_and_back():
    there = setup("stems").changed("routes.tonal.mute", True).switched("talkers", load("talkers"))
    assert muted(there.switched("stems", load("stems"))) == ["tonal"]
    back = there.changed("routes.talker1.mute", False).switched("stems", load("stems"))
    assert muted(back.switched("talkers", load("talkers"))) == ["talker2", "residual"]


def test_a_new_chain_inherits_routes_without_playing_what_it_removes(tmp_path):
    def routed(text):
        (tmp_path / "p.yaml").write_text(text)
        return {stream: route.to for stream, route in load(tmp_path / "p.yaml").routes.items()}

    assert routed("extends: voice\nchain: [{plugin: onnx_model, model: gtcrn}]") == {
        "voice": [1, 2]
    }
    split = routed(
        "extends: stems\nchain: [{plugin: detector}, {plugin: oscillators, split: tonal}]"
    )
    assert list(split.values()) == [[1], [2], [2], [2], [3], [4]]
    assert routed("extends: stems\nchain: [{plugin: oscillators}]")["residual"] == [3]


def test_each_path_is_relative_to_the_file_that_it_is_written_in(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/b.yaml").write_text(
        "chain: [&m {plugin: onnx_model, model: gtcrn, weights: w}, {<<: [*m], split: residual}]\n"
        "midi: {programs: {1: verse.yaml}}"
    )
    (tmp_path / "p.yaml").write_text("extends: base/b.yaml\nmidi: {programs: {2: chorus.yaml}}")
    preset = load(tmp_path / "p.yaml", ["midi.programs.3=stems"])
    assert [entry.weights for entry in preset.chain] == [tmp_path / "base/w"] * 2
    expected = [str(tmp_path / "base/verse.yaml"), str(tmp_path / "chorus.yaml"), "stems"]
    assert list(preset.midi.programs.values()) == expected


def test_half_a_file_is_noticed_even_if_it_is_valid(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text("seed: 1\nmixer:\n  floor_db: -40\n")
    watcher = Watcher([path])
    path.write_text("seed: 1\nmixer:\n  floor_db: -4")
    assert [watcher.has_changed() for _ in range(3)] == [False, True, False]
    with pytest.raises(UserError, match="half saved"):
        watcher.check_whole()
    path.write_text("seed: 1\n")
    assert [watcher.has_changed() for _ in range(2)] == [False, True]
    watcher.check_whole()


def test_saved_settings_load_by_name_and_replace_nothing_unasked(user_folder):
    live = setup(str(DATA.parents[1] / "examples/nanokontrol2.yaml"), "midi.programs=[voice]")
    live = live.changed("routes.voice.gain_db", -1e-7).preset
    assert saving.save(live, "Bühne 1") == user_folder / "Bühne 1.yaml"
    assert load("Bühne 1").model_dump() == live.model_dump()
    assert "Bühne 1" in cli("presets").stdout
    with pytest.raises(saving.NameTakenError):
        saving.save(load("stems"), "Bühne 1")


@pytest.mark.parametrize(
    "name", ["../x", "/x", "a/b", "a\\b", "..", "", "x\n", "c:x", "NUL", "Voice"]
)
def test_saving_cannot_leave_the_folder_or_hide_behind_a_shipped_name(user_folder, name):
    with pytest.raises(UserError, match=r"name|letters"):
        saving.save(load("stems"), name, replace=True)
    assert not list(user_folder.iterdir())


def test_the_json_schema_takes_good_presets_and_refuses_a_slip():
    schema = json.loads(cli("schema").stdout)
    for path in [*shipped().values(), DATA.parents[1] / "examples/nanokontrol2.yaml"]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    jsonschema.validate(yaml.safe_load(saving.as_yaml(load("sources"))), schema)
    for slip in ({"chain": [{"plugin": "tracker", "moves": -1}]}, {"audio": {"bufer_ms": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(slip, schema)
